// An element with data-key="y 1" is clicked, or focused if it is a field, when one of those keys is pressed.

const TYPING = "input:not([type=checkbox]), textarea, select";

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !event.key) return;
  if (event.target.matches(TYPING) || document.querySelector("dialog[open], [data-editing]:not([hidden])")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const element = document.querySelector(`[data-key~="${CSS.escape(key)}"]`);
  if (!element) return;
  event.preventDefault();
  if (element.matches(TYPING)) element.focus();
  else element.click();
});
