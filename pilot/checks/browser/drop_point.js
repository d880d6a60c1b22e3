// A column's title stands for the room beneath it. Gives a point in that room, measured from the element's corner.
element => {
  const headings = "h1, h2, h3, h4, h5, h6, [role=heading], legend, header";
  const isTitle = element.closest(headings) || element.nextElementSibling?.matches("ul, ol, [role=list]");
  if (!isTitle || element.closest("[draggable=true], li")) return null;

  const box = element.getBoundingClientRect();
  const isBeneath = room => room.top >= box.bottom && room.left < box.right && room.right > box.left;
  for (let part = element; part && !part.matches("body, section, fieldset"); part = part.parentElement) {
    const rooms = [];
    for (let next = part.nextElementSibling; next && !next.matches(headings); next = next.nextElementSibling) {
      rooms.push(next.getBoundingClientRect());
    }
    const room = rooms.filter(isBeneath).sort((one, other) => other.height - one.height)[0];
    if (room) return [room.left + room.width / 2 - box.left, room.top + Math.min(room.height / 2, 40) - box.top];
    // The column ends here, with nothing in it but its title.
    if (part.parentElement?.getBoundingClientRect().bottom > box.bottom + 40) break;
  }
  return null;
}
