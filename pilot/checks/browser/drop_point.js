// Where a person would let go, measured from the element's corner. A column's title stands for the room beneath it.
element => {
  const box = element.getBoundingClientRect();
  const isTitle =
    element.closest("h1, h2, h3, h4, h5, h6, [role=heading], legend, header") ||
    element.nextElementSibling?.matches("ul, ol, [role=list]");
  if (isTitle && !element.closest("[draggable=true], li")) {
    for (let part = element; part && part !== document.body; part = part.parentElement) {
      const rooms = [...(part.parentElement?.children ?? [])].map(sibling => sibling.getBoundingClientRect());
      const beneath = rooms.filter(room => room.height && room.top >= box.bottom && room.left < box.right && room.right > box.left);
      const room = beneath.sort((one, other) => other.height - one.height)[0];
      if (room) return [room.left + room.width / 2 - box.left, room.top + Math.min(room.height / 2, 40) - box.top];
      // The column ends here, with nothing in it but its title.
      if (part.parentElement?.getBoundingClientRect().bottom > box.bottom + 40) break;
    }
  }
  return null;
}
