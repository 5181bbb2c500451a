// Keeps an order in this browser until it is placed, so that a closed tab loses nothing. The draft
// has the order's message id: if its payment did go through, sending it again finds the same gig.

const prefix = "automata-draft ";
const lifetime = 24 * 60 * 60 * 1000;
/** Names, for this tab, the draft that is being ordered. */
const ordering = "automata-ordering";
/** These belong to one drawing of the form. */
const notKept = ["do", "id", "once", "pending", "offering_version"];

/** @typedef {{until: number, values: Record<string, string>}} Draft */

/** @param {string} key */
const read = (key) => /** @type {Draft | null} */ (JSON.parse(localStorage.getItem(key) ?? "null"));

/** @param {HTMLFormElement} form */
function inputsOf(form) {
  const all = /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[name]"));
  return [...all].filter(({ name }) => !notKept.includes(name));
}

/** @param {HTMLInputElement} input */
const valueOf = (input) => (input.type === "checkbox" && !input.checked ? "" : input.value);

/**
 * @param {HTMLFormElement} form
 * @param {string} key
 */
function restore(form, key) {
  const values = read(key)?.values;
  if (!values) return;
  for (const input of inputsOf(form)) {
    if (input.type === "checkbox") input.checked = Boolean(values[input.name]);
    else input.value = values[input.name] ?? input.value;
  }
  const note = Object.assign(document.createElement("p"), { className: "waiting banner", role: "status", textContent: "This is what you had typed. " });
  const discard = note.appendChild(Object.assign(document.createElement("a"), { href: location.pathname, textContent: "Start afresh" }));
  discard.addEventListener("click", () => localStorage.removeItem(key));
  form.querySelector(".field")?.before(note);
}

/** @param {HTMLFormElement} form */
function keep(form) {
  const key = `${prefix}${form.dataset.order} ${location.pathname}`;
  const save = () => {
    const values = Object.fromEntries(inputsOf(form).map((input) => [input.name, valueOf(input)]));
    localStorage.setItem(key, JSON.stringify({ until: Date.now() + lifetime, values }));
    sessionStorage.setItem(ordering, key);
  };
  if (form.dataset.sent === undefined) restore(form, key);
  else save();
  form.addEventListener("input", save);
  form.addEventListener("submit", save);
}

export function keepDrafts() {
  try {
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(prefix) && (read(key)?.until ?? 0) < Date.now()) localStorage.removeItem(key);
    }
    const form = document.querySelector("form[data-order]");
    if (form instanceof HTMLFormElement) keep(form);
    // An order leads to its gig with "follow", and with a notice that a reload or Back doesn't show.
    if (location.search === "?follow" && document.querySelector("main > .notice")) {
      localStorage.removeItem(sessionStorage.getItem(ordering) ?? "");
      sessionStorage.removeItem(ordering);
    }
  } catch {
    // A browser that forbids storage can still buy.
  }
}
