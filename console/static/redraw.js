// Replaces a part of the page with a newer copy, and keeps what its reader has done there:
// typing, open sections and the focus.

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Input */

/** A form's key is new each time that it is drawn, which is no change. */
const markupOf = (/** @type {Element} */ part) => part.innerHTML.replaceAll(/ name="once" value="[^"]*"/g, "");

/** @param {ParentNode} root */
const inputsIn = (root) => Array.from(/** @type {NodeListOf<Input>} */ (root.querySelectorAll("input:not([type=hidden], [type=submit]), textarea, select")));

/**
 * Two forms with the same purpose are for the same item and revision, and offer the same choices.
 *
 * @param {HTMLFormElement} form
 */
function purposeOf(form) {
  const fixed = /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[type=hidden]:not([name=once], [name=pending]), button"));
  return JSON.stringify([Array.from(fixed, ({ name, value }) => [name, value]), inputsIn(form).map(({ name }) => name)]);
}

/**
 * Gives the texts that a person put in a form. In one that came back refused, that is all of them.
 *
 * @param {HTMLFormElement} form
 */
const typedIn = (form) =>
  inputsIn(form).filter(
    (input) => input.matches("textarea, [type=text]") && input.value.trim() && (input.value !== input.defaultValue || form.querySelector(".error")),
  );

/**
 * @param {Element} part
 * @param {string} text
 */
function showUnsent(part, text) {
  const card = Object.assign(document.createElement("p"), { className: "card text unsent", role: "status" });
  card.textContent = `This changed before you sent what you typed:\n${text}`;
  part.after(card);
}

/**
 * @param {Element} part
 * @param {Element} fresh
 */
function keepForms(part, fresh) {
  const unmatched = Array.from(fresh.querySelectorAll("form"));
  for (const form of part.querySelectorAll("form")) {
    const same = unmatched.findIndex((other) => purposeOf(other) === purposeOf(form));
    if (same >= 0 && (inputsIn(form).length > 0 || form.contains(document.activeElement))) {
      unmatched.splice(same, 1)[0].replaceWith(form);
      continue;
    }
    for (const typed of typedIn(form)) {
      const next = inputsIn(fresh).find((input) => typed.id && input.id === typed.id);
      if (next) next.value = typed.value;
      else showUnsent(part, typed.value);
    }
  }
}

/**
 * @param {Element} part
 * @param {Element} fresh
 */
export function replacePart(part, fresh) {
  // With no URL the part is no longer followed.
  part.setAttribute("data-live", fresh.getAttribute("data-live") ?? "");
  if (markupOf(part) === markupOf(fresh)) return;
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const open = Array.from(part.querySelectorAll("details[open] > summary"), (summary) => summary.textContent);
  keepForms(part, fresh);
  part.replaceChildren(...fresh.childNodes);
  for (const summary of part.querySelectorAll("details > summary")) {
    if (open.includes(summary.textContent)) summary.parentElement?.setAttribute("open", "");
  }
  if (!focused) return;
  const again = Array.from(part.querySelectorAll(focused.tagName)).find((e) => e === focused || (focused.id ? e.id === focused.id : !focused.isConnected && e.isEqualNode(focused)));
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}
