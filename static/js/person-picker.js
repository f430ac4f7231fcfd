// Enter takes the first suggestion, but only once the suggestions are those for what is typed.

customElements.define(
  "person-picker",
  class extends HTMLElement {
    connectedCallback() {
      this.addEventListener("keydown", (event) => this.#press(event));
      this.addEventListener("htmx:afterSettle", () => this.#takeFirst());
    }

    #wanted = null;

    #press(event) {
      const stops = [...this.querySelectorAll("input, button")];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) {
        event.preventDefault();
        stops[stops.indexOf(event.target) + step]?.focus();
      } else if (event.key === "Escape") {
        // A search field would take the first press to empty itself.
        this.closest("dialog")?.close();
      } else if (event.key === "Enter" && event.target === stops[0] && !event.isComposing) {
        event.preventDefault();
        this.#wanted = event.target.value;
        this.#takeFirst();
      }
    }

    #takeFirst() {
      if (!this.#wanted || this.querySelector("[data-query]")?.dataset.query !== this.#wanted) return;
      this.#wanted = null;
      this.querySelector("button")?.click();
    }
  },
);
