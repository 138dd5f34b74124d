// The server draws every page. This posts decisions, fetches the page again, and maps keys to buttons.

import "./draw.js";
import { pick } from "./picker.js";
import * as ticks from "./ticks.js";

const PATIENCE = 15_000; // ms
const notice = document.querySelector("#notice");
const [text, again, undo] = notice.children;
const main = () => document.querySelector("main");
let undoable = JSON.parse(sessionStorage.undoable ?? "[]");
let busy = false;

async function redraw() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const hadFocus = main().contains(document.activeElement);
  main().replaceWith(page.querySelector("main"));
  document.title = page.title;
  ticks.restore();
  if (hadFocus) main().focus({ preventScroll: true });
}

// With `offer`, a button of that name sends `action`.
function say(message, failed, offer, action) {
  [text.textContent, again.textContent] = [message, offer ?? ""];
  [notice.hidden, again.hidden, undo.hidden] = [!message, !offer, failed || !undoable.length];
  notice.classList.toggle("failed", failed);
  again.onclick = () => send(action);
  if (offer) again.focus();
}

function actionOf(control) {
  const near = (name) => control.closest(`[data-${name}]`)?.dataset[name];
  const fields = control.matches("form") ? Object.fromEntries(new FormData(control)) : {};
  return {
    kind: control.dataset.kind ?? control.dataset.pick,
    faces: near("face") ? [near("face")] : ticks.ticked(control.closest("section")),
    person_id: near("person"),
    photo_id: near("photo"),
    key: near("row"),
    chosen_id: near("chosen"),
    name: control.dataset.namesake ?? fields.name,
    namesake: "namesake" in control.dataset,
    box: fields.x && fields,
    action_id: Number(near("action") ?? undoable.at(-1) ?? 0),
    seen: Number(main().dataset.seen),
    once: crypto.getRandomValues(new Uint32Array(4)).join(),
  };
}

async function send(action) {
  if (busy) return; // a second key would answer for a face that the editor has not seen
  busy = main().ariaBusy = true;
  try {
    const response = await fetch(action.kind.includes("skip") ? "/skips" : "/decisions", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(action),
      signal: AbortSignal.timeout(PATIENCE),
    });
    const answer = await response.json();
    if (action.kind.startsWith("undo")) undoable = undoable.filter((id) => id !== action.action_id);
    if (answer.action_id && !undoable.includes(answer.action_id)) undoable.push(answer.action_id);
    sessionStorage.undoable = JSON.stringify(undoable);
    if (response.ok) ticks.forget(action.faces);
    if (response.ok || answer.outdated) await redraw();
    if (answer.question) say(answer.message, true, "Yes", { ...action, sure: true });
    else say(answer.message ?? "That was not understood, and nothing was stored.", !response.ok);
  } catch {
    say("Cutline did not answer, so that may not be stored. Sending it again does no harm.", true, "Send again", action);
  } finally {
    busy = main().ariaBusy = false;
  }
}

function choose(control) {
  const { pick: kind, key } = control.dataset;
  if (kind !== "merge" && !actionOf(control).faces.length) return say("Select some faces first.", true);
  const chosen = (choice) => {
    if (busy) return false;
    // The page may have been redrawn meanwhile, and the name is for the face that it shows now.
    const shown = control.isConnected ? control : document.querySelector(`[data-face] [data-key="${key}"]`);
    shown ? send({ ...actionOf(shown), ...choice }) : say("The page has changed, so nothing was stored.", true);
    return true;
  };
  pick(chosen, { known: kind === "merge" });
}

document.addEventListener("click", ({ target, detail }) => {
  const control = target.closest("button[data-kind], button[data-pick]");
  if (!control || detail > 1) return; // a double click's second would land on what came after the first
  control.dataset.pick ? choose(control) : send(actionOf(control));
});

document.addEventListener("submit", (event) => {
  if (event.target.id === "who") {
    const name = encodeURIComponent(event.target.editor.value);
    document.cookie = `cutline-editor=${name}; path=/; max-age=31536000; samesite=lax`;
    location.pathname === "/who" ? location.assign("/") : location.reload();
  } else if (event.target.dataset.kind) send(actionOf(event.target));
  else return;
  event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.target.closest("dialog[open]")) return;
  if (event.key === "Escape") return event.target.blur(), say("", false);
  // A closed dialog's field keeps the focus until the next frame is drawn.
  if (event.target.matches("input:not([type=checkbox], dialog *)")) return;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control || (control === undo && !undoable.length)) return;
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});
