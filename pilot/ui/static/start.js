import { filledIn, one, post, restore, submit } from "./forms.js";

restore(document);

document.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  submit(form, async () => {
    const address = await post(form.getAttribute("action"), filledIn(form));
    // The app's page forgets the description once it is on record.
    if (form === one("#describe")) sessionStorage.setItem("described", address);
    location.assign(address);
  });
});
