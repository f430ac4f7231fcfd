// Gathers files from a drop, a paste, a file dialog or the camera, works out whose they are, and starts the upload.

import { showError } from "./page.js";
import { isArchive, upload } from "./upload.js";

const JUNK = /(^|\/)(\.|__MACOSX\/|Thumbs\.db$|desktop\.ini$)/i;
const PREVIEWS = 5;

const folders = (item) => item.path.split("/").slice(0, -1);
const stem = (item) => item.path.split("/").at(-1).replace(/\.\w+$/, "");
const spaced = (name) => name.replaceAll("_", " ");
const listed = (files) => [...files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));

/** A file that the browser cannot show has no preview. */
function preview({ file }) {
  const image = Object.assign(new Image(), { alt: "", src: URL.createObjectURL(file) });
  image.addEventListener("error", () => image.remove());
  return image;
}

function closed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

async function walk(entry) {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) return [{ path, file: await new Promise((resolve) => entry.file(resolve, () => resolve(null))) }];
  const reader = entry.createReader();
  const children = [];
  // A reader gives a folder's entries a hundred at a time.
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    children.push(...some);
  }
  return (await Promise.all(children.map(walk))).flat();
}

async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry());
  if (!entries.some((entry) => entry?.isDirectory)) return listed(transfer.files);
  return (await Promise.all(entries.filter(Boolean).map(walk))).flat();
}

/** How many folders wrap everything: those that hold all the files, and further folders. */
function wrapping(items) {
  const paths = items.map(folders);
  let depth = 0;
  const shared = () => paths.every((path) => path[depth] !== undefined && path[depth] === paths[0][depth]);
  while (shared() && paths.some((path) => path.length > depth + 1)) depth += 1;
  return depth;
}

class DropZone extends HTMLElement {
  connectedCallback() {
    for (const input of this.querySelectorAll("[type=file]")) {
      input.addEventListener("change", () => {
        const items = listed(input.files);
        input.value = "";
        this.take(items);
      });
    }
    this.querySelector("[data-camera]").addEventListener("click", () => this.#photograph());
  }

  async take(found) {
    const items = found.filter((item) => !JUNK.test(item.path));
    items.sort((a, b) => (a.path < b.path ? -1 : 1));
    if (!items.length) return showError("There are no files in that.");
    const { start, kind, gallery } = this.dataset;
    if (kind === "enrol" && !(await this.#name(items))) return;
    const roots = new Set(items.map((item) => item.path.split("/")[0]));
    const whole = roots.size === 1 && (folders(items[0]).length || isArchive(items[0]));
    await upload(start, { kind, gallery, name: whole ? [...roots][0] : "" }, items);
  }

  /** Give each item its `person`. With a folder per person that needs no question. False if the user backs out. */
  async #name(items) {
    const depth = wrapping(items);
    for (const item of items) item.person = this.dataset.person || (folders(item)[depth] ?? "");
    const names = new Set(items.filter((item) => !isArchive(item)).map((item) => item.person));
    // A folder that holds only archives names nobody: their own folders do.
    if (!this.dataset.person && !names.size && new Set(items.map((item) => item.person)).size === 1) {
      for (const item of items) item.person = "";
    }
    if (this.dataset.person || names.size !== 1) return true;

    const dialog = this.querySelector(".naming");
    const input = dialog.querySelector("input");
    input.value = spaced([...names][0]);
    dialog.querySelector("h2").textContent = items.length > 1 ? `Who is in these ${items.length} photos?` : "Who is this?";
    dialog.querySelector("[value=files]").textContent = items.length > 1 ? "Name each after its file" : "Use the file's name";
    const previews = items.filter((item) => item.file).slice(0, PREVIEWS).map(preview);
    dialog.querySelector(".previews").replaceChildren(...previews);
    const choice = await closed(dialog);
    for (const image of previews) URL.revokeObjectURL(image.src);
    for (const item of items) item.person = choice === "files" ? spaced(stem(item)) : input.value;
    return Boolean(choice);
  }

  async #photograph() {
    // Without HTTPS a browser offers no live camera, but a phone still opens its camera app for a file input.
    if (!navigator.mediaDevices) return this.querySelector("[capture]").click();
    const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1920 } } }).catch(() => null);
    if (!stream) return showError("No camera was found, or the browser may not use it.");
    const dialog = this.querySelector(".camera");
    const [video, shutter] = [dialog.querySelector("video"), dialog.querySelector("[value=take]")];
    shutter.disabled = true;
    video.addEventListener("playing", () => (shutter.disabled = false), { once: true });
    video.srcObject = stream;
    const taken = await closed(dialog);
    const canvas = new OffscreenCanvas(video.videoWidth || 1, video.videoHeight || 1);
    canvas.getContext("2d").drawImage(video, 0, 0);
    for (const track of stream.getTracks()) track.stop();
    if (!taken) return;
    const picture = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
    await this.take(listed([new File([picture], "camera.jpg")]));
  }
}

customElements.define("drop-zone", DropZone);

// The whole window takes drops and pastes for the page's zone.
const zone = () => (document.querySelector("dialog[open]") ? null : document.querySelector("drop-zone"));

document.addEventListener("dragover", (event) => {
  if (!zone() || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  zone().classList.add("over");
});
document.addEventListener("dragleave", (event) => event.relatedTarget || zone()?.classList.remove("over"));
document.addEventListener("drop", (event) => {
  const target = zone();
  if (!target?.classList.contains("over")) return;
  event.preventDefault();
  target.classList.remove("over");
  dropped(event.dataTransfer).then(
    (items) => target.take(items),
    () => showError("The browser could not read that folder."),
  );
});
document.addEventListener("paste", ({ clipboardData: { files } }) => files.length && zone()?.take(listed(files)));
