// Strings become text nodes here, never markup, so that users' names stay text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function dot(colour) {
  const made = element("span", { className: "dot" });
  made.style.background = colour;
  return made;
}

/** Show some lines beside the pointer, or hide them if there are none. */
export function tip(lines, event) {
  const box = $("tip");
  box.hidden = !lines.length;
  if (box.hidden) return;
  box.textContent = lines.join("\n");
  box.style.left = 0;
  box.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - box.offsetWidth - 4))}px`;
  box.style.top = `${Math.max(0, event.clientY - box.offsetHeight - 12)}px`;
}
