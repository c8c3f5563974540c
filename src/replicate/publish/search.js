// In place of Sphinx's search, which splits names such as esn-3, and cannot quote a page from file://.
// The index, SECTIONS, is written by search.py.
const Search = {
  performSearch(query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return;
    const quoted = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    const starting = (pattern) => new RegExp(`((?<![a-z0-9])(?:${pattern}))`, "gi");
    const each = quoted.map(starting);
    const any = starting(quoted.join("|"));
    const count = (text, pattern) => text.match(pattern)?.length ?? 0;

    const pages = new Map();
    for (const section of SECTIONS) {
      if (!each.every((word) => count(`${section.heading} ${section.text}`, word))) continue;
      const score = 5 * count(section.heading, any) + count(section.text, any);
      pages.set(section.page, [...(pages.get(section.page) ?? []), { ...section, score }]);
    }
    const total = (sections) => sections.reduce((sum, { score }) => sum + score, 0);
    const best = [...pages.values()]
      .sort((one, other) => total(other) - total(one))
      .flatMap((sections) => sections.sort((one, other) => other.score - one.score).slice(0, 3));

    const add = (parent, tag, properties) =>
      parent.appendChild(Object.assign(document.createElement(tag), properties));
    const results = document.getElementById("search-results");
    results.replaceChildren();
    const found = pages.size ? `on ${pages.size} page${pages.size > 1 ? "s" : ""}` : "on no page";
    add(results, "p", { textContent: `“${query}” is ${found}.` });
    const list = add(results, "ul", { className: "search" });
    for (const { page, title, anchor, heading, text } of best) {
      const item = add(list, "li");
      const href = `${page}?highlight=${encodeURIComponent(query)}#${anchor}`;
      add(item, "a", { href, textContent: heading === title ? title : `${title}: ${heading}` });
      const start = Math.max(text.search(any) - 90, 0);
      const snippet = add(item, "p", { className: "context" });
      `…${text.slice(start, start + 240)}…`.split(any).forEach((textContent, place) => {
        add(snippet, "span", { textContent, className: place % 2 ? "highlighted" : "" });
      });
    }
  },
};

addEventListener("DOMContentLoaded", () => {
  const query = new URLSearchParams(location.search).get("q") ?? "";
  document.querySelectorAll("input[name=q]").forEach((box) => (box.value = query));
  // The theme loads this script on every page, which stops Sphinx from marking the words itself.
  query ? Search.performSearch(query) : SphinxHighlight.highlightSearchWords();
});
