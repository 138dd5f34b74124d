// Choosing a person. The list lies outside what is redrawn, so a name can be typed while the last answer is saved.

import { request, SignedOut } from "./server.js";

const dialog = document.querySelector("#picker");
const [crop, input, found] = dialog.querySelectorAll(".crop, input, .found");
let onChoice, pause;
let listedFor; // the text that the list is for

// `chosen` gets the choice, and says whether it could use it.
export function pick(chosen, { knownOnly, face }) {
  [onChoice, listedFor, input.value, crop.hidden] = [chosen, "", "", !face];
  found.replaceChildren();
  dialog.classList.toggle("known-only", knownOnly);
  dialog.showModal();
  showFace(face);
}

export function showFace(face) {
  if (face && dialog.open) crop.src = `/images/faces/${face}`;
}

// Gives whether the list is now for what is typed.
async function search() {
  const typed = input.value;
  if (typed === listedFor) return true;
  try {
    const html = await (await request(`/names?${new URLSearchParams({ q: typed })}`)).text();
    if (typed === input.value && typed !== listedFor) [found.innerHTML, listedFor] = [html, typed];
  } catch (error) {
    const cause = error instanceof SignedOut ? "Your sign-in has ended. Sign in again in another tab." : "Cutline did not answer.";
    [found.textContent, listedFor] = [`${cause} Press Enter to try again.`, null];
  }
  return listedFor === input.value;
}

input.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(search, 150);
});

dialog.addEventListener("keydown", async (event) => {
  const stops = () => [input, ...found.querySelectorAll("button")].filter((stop) => stop.offsetParent);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step && !(event.key === "Enter" && event.target === input)) return;
  event.preventDefault();
  if ((event.repeat && !step) || !(await search())) return;
  if (step) return stops()[stops().indexOf(document.activeElement) + step]?.focus();
  // Only one person's exact name is taken at once. Anything else needs a look, and Enter again.
  const exact = found.querySelector("[data-exact]");
  exact ? exact.click() : stops()[1]?.focus();
});

dialog.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target === dialog || button?.matches("[data-cancel]")) return dialog.close();
  if (!button || listedFor !== input.value) return;
  const { chosen, namesake } = button.dataset;
  if (onChoice(chosen ? { chosen_id: chosen } : { name: listedFor, namesake: namesake !== undefined })) dialog.close();
});
