// Tables to search and sort. Only the rows in view are made, so a long one stays quick.
const percent = (x) => `${Math.round(100 * x)}%`;
const forms = {
  name: String,
  word: String,
  cycle: String,
  count: (x) => x.toLocaleString("en"),
  fixed: (x) => x.toFixed(2),
  brief: (x) => (x < 0.0005 ? x.toExponential(0) : x >= 1e4 ? x.toExponential(1) : x.toFixed(3)),
  percent,
  floored: (x) => `${Math.floor(100 * x + 1e-6)}%`,
  worded: ([, text]) => text,
  bar: ([dot, low, high]) => {
    const [whole, line, mark] = [0, 1, 2].map(() => document.createElement("span"));
    line.style.inset = `calc(50% - 1px) ${100 - 100 * high}% auto ${100 * low}%`;
    mark.style.left = `${100 * dot}%`;
    whole.append(line, mark);
    return whole;
  },
};
const collator = new Intl.Collator(undefined, { numeric: true });
const PRINTED = 2500;

for (const root of document.querySelectorAll(".table")) {
  const rows = JSON.parse(root.querySelector("script").textContent);
  const [search, more] = [root.querySelector("input"), root.querySelector(".more")];
  const headings = [...root.querySelectorAll("th")];
  const kinds = headings.map((heading) => heading.className);
  let limit = Number(root.dataset.first);

  const show = (most = limit) => {
    const query = search.value.trim().toLowerCase();
    const holds = (x) => typeof x === "string" && x.toLowerCase().includes(query);
    const found = rows.filter((row) => row.some(holds));
    const body = root.querySelector("tbody");
    body.replaceChildren();
    for (const row of found.slice(0, most)) {
      const line = body.appendChild(document.createElement("tr"));
      row.forEach((x, i) => {
        const cell = line.insertCell();
        cell.append(x === null ? "–" : forms[kinds[i]](x));
        cell.className = kinds[i];
        if (kinds[i] === "word") line.dataset.word = x;
      });
    }
    const shown = Math.min(most, found.length);
    root.querySelector("output").textContent = `${forms.count(shown)} of ${forms.count(found.length)}.`;
    if (shown === found.length && document.activeElement === more) root.querySelector(".scroll").focus();
    more.hidden = shown === found.length;
  };

  headings.forEach((heading, i) =>
    heading.querySelector("button")?.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const key = (row) => (Array.isArray(row[i]) ? row[i][0] : row[i]);
      const order = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
      // What does not apply goes last, either way.
      rows.sort((a, b) => (key(a) === null) - (key(b) === null) || sign * order(key(a), key(b)));
      show();
    }),
  );
  search.addEventListener("input", () => show());
  more.addEventListener("click", () => show((limit += 100)));
  // A ranking is printed whole. Other tables have their worst rows first, and are printed as shown.
  if (root.classList.contains("items")) {
    addEventListener("beforeprint", () => show(Math.max(limit, PRINTED)));
    addEventListener("afterprint", () => show());
  }
  show();
}
