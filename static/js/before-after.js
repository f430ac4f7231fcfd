customElements.define(
  "before-after",
  class extends HTMLElement {
    connectedCallback() {
      this.addEventListener("input", ({ target }) => this.style.setProperty("--split", `${target.value}%`));
    }
  },
);
