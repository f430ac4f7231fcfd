// Sends any number of files to a new batch, a few per request, while the batch's page shows them being worked on.

import { csrfToken, explainStatus, showError } from "./page.js";

const LARGEST_PHOTO = 100e6;
const REQUEST = { files: 16, bytes: 8e6 };
const PARALLEL = 2;
const PAUSES = [1, 2, 4, 8, 15, 30, 30, 30];

const panel = document.querySelector("#uploading");
let running = null;
let expected = 0;

export const isArchive = (item) => /\.zip$/i.test(item.path);

class Refused extends Error {}

function post(url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader("X-CSRFToken", csrfToken);
    request.setRequestHeader("HX-Request", "true");
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onerror = request.onabort = () => reject(new Error("The server cannot be reached."));
    request.onload = () => {
      const type = request.getResponseHeader("Content-Type");
      if (request.status === 200 && type === "application/json") return resolve(JSON.parse(request.responseText));
      const message = explainStatus(request.status === 200 ? 403 : request.status, type, request.responseText);
      reject(request.status < 500 ? new Refused(message) : new Error(message));
    };
    const abort = () => request.abort();
    const { signal } = running;
    signal.addEventListener("abort", abort);
    request.onloadend = () => signal.removeEventListener("abort", abort);
    request.send(body);
  });
}

/** Each file has a key, so a request that is sent twice adds nothing twice. */
async function postPatiently(...request) {
  for (const seconds of PAUSES) {
    try {
      return await post(...request);
    } catch (error) {
      if (error instanceof Refused || running.signal.aborted) throw error;
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
  return post(...request);
}

function* requests(items) {
  let group = [];
  let bytes = 0;
  for (const [key, item] of items.entries()) {
    const size = item.file?.size ?? 0;
    if (group.length === REQUEST.files || (group.length && bytes + size > REQUEST.bytes)) {
      yield group;
      [group, bytes] = [[], 0];
    }
    group.push({ ...item, key });
    bytes += size;
  }
  yield group;
}

/** A file that cannot be sent is reported by name, so that it gets its row and spoils no other. */
async function whyUnsent(item) {
  if (item.file?.size > LARGEST_PHOTO && !isArchive(item)) return "large";
  try {
    await item.file.slice(0, 1).arrayBuffer();
    return "";
  } catch {
    return "unreadable";
  }
}

async function encode(fields, group = []) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const [index, item] of group.entries()) {
    const unsent = await whyUnsent(item);
    const parts = { name: item.path, key: `file ${item.key}`, person: item.person ?? "", unsent };
    for (const [name, value] of Object.entries(parts)) body.append(`${name}-${index}`, value);
    if (!unsent) body.append(`file-${index}`, item.file, "file");
  }
  return body;
}

function report(sent, total) {
  panel.querySelector("span").textContent = `Uploading: ${Math.floor(sent).toLocaleString()} of ${total.toLocaleString()}`;
  panel.querySelector("progress").value = sent / total;
}

async function showPage(url) {
  await htmx.ajax("GET", url, { target: "#main", select: "#main", swap: "outerHTML" });
  history.pushState(null, "", url);
  addEventListener("popstate", () => location.reload());
}

export async function upload(startUrl, fields, items) {
  if (running) return showError("Wait for the upload that is under way.");
  running = new AbortController();
  const total = (expected = items.length);
  let sent = 0;
  let destination = null;
  report(0, total);
  panel.hidden = false;
  try {
    const batch = await post(startUrl, await encode(fields));
    // One photo to analyse goes straight to its result.
    const alone = total === 1 && fields.kind === "analyse" && !isArchive(items[0]);
    if (!alone) await showPage(batch.page);
    const queue = requests(items);
    const send = async () => {
      for (const group of queue) {
        if (running.signal.aborted) return;
        const body = await encode({ total, count: group.length }, group);
        const answer = await postPatiently(batch.upload, body, (share) => report(sent + share * group.length, total));
        sent += group.length;
        if (alone) destination = answer.photo ?? batch.page;
      }
    };
    const outcomes = await Promise.allSettled(Array.from({ length: PARALLEL }, send));
    for (const { reason } of outcomes) if (reason) throw reason;
  } catch (error) {
    const advice = sent ? ` ${sent} of ${total} files arrived. Drop them all again: those that did are skipped.` : "";
    if (!running.signal.aborted) showError(error.message + advice);
  }
  running = null;
  panel.hidden = true;
  if (destination) await showPage(destination);
}

panel.querySelector("button").addEventListener("click", () => running?.abort());
addEventListener("beforeunload", (event) => running && !running.signal.aborted && event.preventDefault());
document.addEventListener("htmx:configRequest", ({ detail }) => running && (detail.headers.Uploading = expected));

// Leaving the page would end the upload, so links open beside it.
document.addEventListener("click", (event) => {
  if (!running) return;
  if (event.target.closest("[data-stops-upload]")) running.abort();
  const link = event.target.closest("a[href]:not([href^='#'])");
  if (!link) return;
  event.preventDefault();
  open(link.href);
});
