// For narrow screens, in the book and in a report: no table is cut, and any figure can be enlarged.
addEventListener("DOMContentLoaded", () => {
  const page = document.querySelector("article") ?? document.body;

  // A table that does not fit becomes a card for each row, with the column's name by each value.
  for (const table of page.querySelectorAll("table:has(thead)")) {
    const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody :is(td, th)")) {
      cell.dataset.column = names[cell.cellIndex];
      cell.classList.toggle("empty", ["", "–"].includes(cell.textContent.trim()));
      cell.classList.toggle("long", cell.textContent.trim().length > 26);
    }
    let width;
    new ResizeObserver(([{ target, contentRect }]) => {
      if (contentRect.width === width) return;
      width = contentRect.width;
      requestAnimationFrame(() => {
        table.classList.remove("cards");
        table.classList.toggle("cards", Math.max(table.scrollWidth, target.scrollWidth) > width + 1);
      });
    }).observe(table.parentElement);
  }

  const enlarged = document.body.appendChild(document.createElement("dialog"));
  enlarged.className = "enlarged";
  enlarged.addEventListener("click", () => enlarged.close());
  for (const image of page.querySelectorAll("img")) {
    const button = Object.assign(document.createElement("button"), { className: "enlarge" });
    button.textContent = "Enlarge";
    image.after(button);
    button.onclick = image.onclick = () => {
      const close = Object.assign(document.createElement("button"), { textContent: "Close" });
      enlarged.replaceChildren(close, Object.assign(new Image(), { src: image.src, alt: image.alt }));
      enlarged.showModal();
    };
  }
});
