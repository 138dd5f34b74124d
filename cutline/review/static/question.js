// A question takes the keyboard until it is answered. Cancel has the focus, and no letter gives a destructive answer.

const dialog = document.querySelector("#question");
const [text, cancel, accept] = dialog.querySelectorAll("p, button");
let onAccept;

export function ask(question, { answer, destructive }, accepted) {
  [text.textContent, accept.textContent, onAccept] = [question, answer, accepted];
  accept.className = destructive ? "destructive" : "main";
  dialog.showModal();
  cancel.focus();
}

cancel.addEventListener("click", () => dialog.close());
accept.addEventListener("click", ({ detail }) => {
  if (detail > 1) return; // the second half of a double click, which was aimed at the page
  dialog.close();
  onAccept();
});

dialog.addEventListener("keydown", (event) => {
  event.stopPropagation();
  if (event.repeat) return event.preventDefault();
  const key = event.key.toLowerCase();
  if (key === "n") cancel.click();
  if (key === "y" && accept.className !== "destructive") accept.click();
});
