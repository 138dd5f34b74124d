// Choosing a person. It lies outside what is redrawn, so a name can be typed while the last answer is saved.

const dialog = document.querySelector("#picker");
const [input, found] = dialog.querySelectorAll("input, .found");
let take, listed, pause;

// `chosen` gets the choice, and says whether it could use it.
export function pick(chosen, { known = false } = {}) {
  [take, listed, input.value] = [chosen, "", ""];
  found.replaceChildren();
  dialog.classList.toggle("known", known);
  dialog.showModal();
}

async function search() {
  const typed = input.value;
  if (typed === listed) return;
  try {
    const response = await fetch(`/names?${new URLSearchParams({ q: typed })}`, { signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(response.statusText);
    const html = await response.text();
    if (typed === input.value && typed !== listed) [found.innerHTML, listed] = [html, typed];
  } catch {
    [found.textContent, listed] = ["Cutline did not answer. Press Enter to try again.", null];
  }
}

input.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(search, 150);
});

dialog.addEventListener("keydown", async (event) => {
  const stops = () => [input, ...found.querySelectorAll("button")].filter((stop) => stop.offsetParent);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops()[stops().indexOf(event.target) + step]?.focus();
  } else if (event.key === "Enter" && event.repeat) event.preventDefault();
  else if (event.key === "Enter" && event.target === input) {
    event.preventDefault();
    await search();
    if (listed !== input.value) return;
    // Only one person's very name is taken at once. Anything else needs a look, and Enter again.
    const exact = found.querySelector("[data-exact]");
    exact ? exact.click() : stops()[1]?.focus();
  }
});

dialog.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target === dialog) return dialog.close();
  if (!button) return;
  const { chosen, namesake } = button.dataset;
  if (take(chosen ? { chosen_id: chosen } : { name: listed, namesake: namesake !== undefined })) dialog.close();
});
