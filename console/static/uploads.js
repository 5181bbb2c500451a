// Uploads the files of an order as they are chosen, and lists them in the form's "attached" field.

/** @typedef {{id: string, name: string}} Attachment */

/**
 * fetch can't tell how far an upload has got.
 *
 * @param {File} file
 * @param {HTMLProgressElement} bar
 * @returns {Promise<Attachment>}
 */
function upload(file, bar) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", `/v1/files?name=${encodeURIComponent(file.name)}`);
    call.setRequestHeader("X-Session", "1");
    call.responseType = "json";
    call.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / (total || 1));
    call.onerror = () => reject(new Error("the connection broke"));
    call.onload = () => {
      if (call.status === 201) resolve({ id: call.response.file.file_id, name: call.response.file.name });
      else reject(new Error(call.status === 401 ? "your session has ended" : (call.response?.message ?? `the board answered ${call.status}`)));
    };
    call.send(file);
  });
}

export function offerUploads() {
  const field = document.querySelector("[data-attach]");
  const form = field?.closest("form");
  if (!(field instanceof HTMLElement) || !form) return;
  const chooser = /** @type {HTMLInputElement} */ (field.querySelector("input"));
  const list = /** @type {HTMLElement} */ (field.querySelector("ul"));
  const stored = /** @type {HTMLInputElement} */ (form.querySelector("[name=attached]"));
  const button = /** @type {HTMLButtonElement} */ (form.querySelector(":scope > button"));
  const attached = new Set(/** @type {Attachment[]} */ (JSON.parse(stored.value || "[]")));
  let uploading = 0;

  const store = () => {
    stored.value = JSON.stringify([...attached]);
    stored.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const addRow = () => list.appendChild(document.createElement("li"));
  /**
   * @param {Attachment} file
   * @param {HTMLElement} row
   */
  const show = (file, row) => {
    const remove = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "Remove", ariaLabel: `Remove ${file.name}` });
    remove.addEventListener("click", () => {
      attached.delete(file);
      row.remove();
      store();
    });
    row.replaceChildren(file.name, remove);
  };
  /** @param {File} chosen */
  const add = async (chosen) => {
    const row = addRow();
    const bar = Object.assign(document.createElement("progress"), { ariaLabel: `Uploading ${chosen.name}` });
    row.append(chosen.name, bar);
    try {
      if (chosen.size > Number(field.dataset.most)) throw new Error("it is too large");
      const file = await upload(chosen, bar);
      attached.add(file);
      show(file, row);
      store();
    } catch (error) {
      row.className = "error";
      row.textContent = `${chosen.name} isn't attached: ${/** @type {Error} */ (error).message}.`;
    }
  };

  for (const file of attached) show(file, addRow());
  field.hidden = false;
  chooser.addEventListener("change", async () => {
    const chosen = [...(chooser.files ?? [])];
    chooser.value = "";
    button.disabled = ++uploading > 0;
    for (const file of chosen) await add(file);
    button.disabled = --uploading > 0;
  });
}
