// A browser shows an SVG title late, and on a phone never, so this shows it at once.
const note = document.getElementById("note");
for (const title of document.querySelectorAll(".notes title")) {
  title.parentNode.dataset.note = title.textContent;
  title.remove();
}
for (const kind of ["pointermove", "pointerdown", "scroll"]) {
  addEventListener(kind, (event) => {
    note.textContent = event.target.dataset?.note ?? "";
    note.hidden = !note.textContent;
    note.style.left = "0";
    note.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - note.offsetWidth - 20))}px`;
    note.style.top = `${Math.max(4, event.clientY - note.offsetHeight - 12)}px`;
  });
}
addEventListener("beforeprint", () => document.querySelectorAll("#origin details").forEach((part) => (part.open = true)));
