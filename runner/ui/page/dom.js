// Helpers for the document. Users' text only ever goes in through setText.

export const $ = (selector, root = document) => root.querySelector(selector);

export const fromTemplate = name => $(`#${name}-template`).content.firstElementChild.cloneNode(true);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function create(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// arrange makes these the parent's children, and leaves alone those that are in order already.
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

// renew returns a map with a value for each key: the one in the old map, or else a new one.
export const renew = (old, keys, make) => new Map(keys.map(key => [key, old.get(key) ?? make(key)]));

export function notify(text, kind = "") {
  const notice = create("p", text, kind);
  $("#notices").append(notice);
  setTimeout(() => notice.remove(), kind === "error" ? 10000 : 3000);
}
