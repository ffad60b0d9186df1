import { ghostOf } from "./board.js";

const slack = 5; // pixels that a click may wander

// drag follows the pointer that has gone down on a card. It calls drop with the
// name of another host if the card is let go there, or click if it never left.
export function drag(down, card, { drop, click }) {
  const done = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { signal: done.signal, capture: true });
  let ghost, target;
  const aim = lane => {
    target?.classList.remove("target");
    target = lane === card.closest(".host") ? null : lane;
    target?.classList.add("target");
  };
  const end = () => {
    done.abort();
    aim(null);
    ghost?.remove();
    card.classList.remove("lifted");
  };

  on("pointermove", ({ clientX, clientY }) => {
    const dx = clientX - down.clientX, dy = clientY - down.clientY;
    if (!card.matches(".movable") || !ghost && Math.hypot(dx, dy) < slack) return;
    ghost ??= ghostOf(card);
    ghost.style.translate = `${dx}px ${dy}px`;
    card.classList.add("lifted");
    aim(document.elementFromPoint(clientX, clientY)?.closest(".host"));
  });
  on("pointerup", () => {
    const host = target?.dataset.host;
    end();
    if (host !== undefined) drop(host);
    else if (!ghost) click();
  });
  on("pointercancel", end);
  on("keydown", event => event.key === "Escape" && end());
}
