// What every page does: toasts, menus, dialogs, and the small actions that data attributes ask for.

export const csrfToken = document.querySelector("meta[name=csrf-token]").content;

export function showError(text) {
  const toast = document.querySelector("#toast").content.cloneNode(true);
  toast.querySelector("span").textContent = text;
  document.querySelector("#messages").replaceChildren(toast);
}

export function explainStatus(status, type, text) {
  if (type?.startsWith("text/plain")) return text;
  if (status === 404) return "This was deleted, or you no longer have access to it.";
  if (status === 403) return "You may not do this, or you were signed out. Reload the page.";
  return "Something went wrong on the server. Try again.";
}

async function copy(button) {
  const source = document.querySelector(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent.trim());
  button.textContent = "Copied";
}

const actions = {
  "data-open": (element) => document.querySelector(element.dataset.open).showModal(),
  "data-close": (element) => element.closest("dialog").close(),
  "data-dismiss": (element) => element.parentElement.remove(),
  "data-clicks": (element) => document.querySelector(element.dataset.clicks).click(),
  "data-print": () => print(),
  "data-copy": copy,
};

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target.closest("summary")?.parentElement);
  for (const [attribute, act] of Object.entries(actions)) {
    const element = target.closest(`[${attribute}]`);
    if (element) act(element);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus();
  if (event.key === "Enter" && event.target.matches("[data-no-submit]")) event.preventDefault();
});

// A second click on a slow form would do its work twice. A download leaves the page in place, so the guard lapses.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 5000);
});

const UNREACHABLE = "The server cannot be reached just now.";

document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers["X-CSRFToken"] = csrfToken));
document.addEventListener("htmx:sendError", () => showError(UNREACHABLE));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) =>
  showError(explainStatus(xhr.status, xhr.getResponseHeader("Content-Type"), xhr.responseText)),
);
document.addEventListener("htmx:beforeOnLoad", () => {
  const messages = document.querySelector("#messages");
  if (messages.textContent === UNREACHABLE) messages.replaceChildren();
});

// A live update waits while a menu is open, rather than closing it under the pointer.
document.addEventListener("htmx:beforeRequest", (event) => {
  const polling = event.detail.elt.getAttribute("hx-trigger")?.startsWith("every");
  if (polling && document.querySelector("main .menu[open]")) event.preventDefault();
});
