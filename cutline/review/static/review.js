// The server draws every page. This posts what a button stands for, fetches the page again, and maps keys to buttons.

import "./draw.js";
import { pick, showFace } from "./picker.js";
import { ask } from "./question.js";
import { post, request, SignedOut } from "./server.js";
import * as ticks from "./ticks.js";

const notice = document.querySelector("#notice");
const [noticeText, againButton, undoButton] = notice.children;
const main = () => document.querySelector("main");
const uniqueId = () => crypto.getRandomValues(new Uint32Array(4)).join();
const DROPPED = "A key was not used, because the page was still busy.";

let busy = false;
let keyWasDropped = false;
let hasActed = false; // on this page

// `undo` and `again` are the actions for the buttons beside the message.
function say(message, { failed = false, undo, again } = {}) {
  noticeText.textContent = message;
  [notice.hidden, undoButton.hidden, againButton.hidden] = [!message, !undo, !again];
  notice.classList.toggle("failed", failed);
  undoButton.onclick = () => send({ ...undo, once: uniqueId() });
  againButton.onclick = () => send(again);
  if (again) againButton.focus();
}

async function redraw() {
  const response = await request(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const hadFocus = main().contains(document.activeElement);
  main().replaceWith(page.querySelector("main"));
  document.title = page.title;
  ticks.restore();
  showFace(document.querySelector(".item[data-face]")?.dataset.face);
  if (hadFocus) main().focus({ preventScroll: true });
}

// One thing at a time, since a second key would answer for a face that the editor has not seen.
async function whenFree(work) {
  if (busy) {
    keyWasDropped = true;
    return say(DROPPED, { failed: true });
  }
  [busy, keyWasDropped, main().ariaBusy] = [true, false, true];
  try {
    await work();
  } finally {
    busy = main().ariaBusy = false;
  }
}

function send(action) {
  return whenFree(async () => {
    try {
      const response = await post(action);
      const answer = await response.json();
      if (answer.question) return ask(answer.message, answer.question, () => send({ ...action, sure: true }));
      if (response.ok) {
        hasActed = true;
        ticks.forget([...(action.faces ?? []), ...(action.unticked ?? [])]);
        moveOnToTheNextFace();
      }
      let message = answer.message;
      if (response.ok || answer.outdated) await redraw().catch(() => (message += " Reload the page to go on."));
      say(keyWasDropped ? `${message} ${DROPPED}` : message, { failed: !response.ok, undo: answer.undo });
    } catch (error) {
      const message = error instanceof SignedOut
        ? "Your sign-in has ended, so that was not stored. Sign in again in another tab, and then send it again."
        : "Cutline did not answer, so that may not be stored. Sending it again does no harm.";
      say(message, { failed: true, again: action });
    }
  });
}

function moveOnToTheNextFace() {
  const address = new URL(location);
  address.searchParams.delete("face");
  history.replaceState(null, "", address);
}

function go(address) {
  return whenFree(async () => {
    history.replaceState(null, "", address);
    await redraw().catch(() => location.reload());
  });
}

function actionOf(control) {
  const action = { ...JSON.parse(control.dataset.action), seen: Number(main().dataset.seen), once: uniqueId() };
  if (control.dataset.ticks) {
    const part = control.closest(control.dataset.ticks);
    action.faces = ticks.values(part, true);
    if (action.unticked) action.unticked = ticks.values(part, false);
  }
  if (control.matches("form")) {
    const { name, moved, ...box } = Object.fromEntries(new FormData(control));
    Object.assign(action, box.x ? { box, faces: moved ? [moved] : [] } : { name });
  }
  return action;
}

function choosePerson(control) {
  const { kind, faces } = actionOf(control);
  const chosen = (choice) => {
    if (busy) return false;
    // The queue may have moved on meanwhile. The name is for the face that the page and the list show now.
    const shown = control.isConnected ? control : document.querySelector(".item [data-pick][data-key]");
    shown ? send({ ...actionOf(shown), ...choice }) : say("The page has changed, so nothing was stored.", { failed: true });
    return true;
  };
  pick(chosen, { knownOnly: kind === "merge", face: faces?.[0] });
}

function act(control, byKey) {
  const proceed = () => ("pick" in control.dataset ? choosePerson(control) : send(actionOf(control)));
  if (!control.dataset.ticks) return proceed();
  const total = actionOf(control).faces.length;
  const unseen = byKey ? ticks.offScreen(control.closest(control.dataset.ticks)) : 0;
  if (!total) return say("Select some faces first.", { failed: true });
  if (!unseen) return proceed();
  const question = `${unseen} of the ${total} ticked faces ${unseen > 1 ? "are" : "is"} off the screen. Include them?`;
  ask(question, { answer: "Yes" }, proceed);
}

// Without an action beside the message, U means the editor's latest. After another action here, the server asks first.
function undo() {
  undoButton.hidden || notice.hidden ? send({ kind: "undo_last", ask_first: hasActed, once: uniqueId() }) : undoButton.click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-go]");
  const button = event.target.closest("button[data-action]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    go(link.getAttribute("href"));
  } else if (button && event.detail <= 1) act(button, !event.isTrusted); // a double click counts once
});

document.addEventListener("submit", (event) => {
  if (event.target.id === "who") {
    const name = encodeURIComponent(event.target.editor.value);
    document.cookie = `cutline-editor=${name}; path=/; max-age=31536000; samesite=lax`;
    location.pathname === "/who" ? location.assign("/") : location.reload();
  } else if (event.target.dataset.action) send(actionOf(event.target));
  else return;
  event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  if (document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") return event.target.blur(), say("");
  // A closed dialog's field keeps the focus until the next frame is drawn.
  if (event.target.matches("select, input:not([type=checkbox], dialog *)")) return;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  if (key === "u") return undo();
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});
