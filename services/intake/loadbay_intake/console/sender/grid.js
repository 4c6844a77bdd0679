// Rows with issues, as a spreadsheet shows them. The arrows move, typing edits, and Enter keeps.

import { ask } from "../dialog.js";
import { icon } from "../icons.js";
import { button, muted, toolbar } from "../parts.js";
import { html, nothing, redraw, redrawNow, remember, repeat } from "../view.js";
import { counted, number } from "../words.js";
import { formOf } from "./channel.js";

export const MASK = "•••";
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const MAX_CHOICES = 8;
const MAX_COLUMNS = 60;

export const shownValue = (value) => (value ? html`<span class="value">${value}</span>` : html`<span class="value blank">empty</span>`);

export const alignment = ({ type }) => (["int", "decimal", "float"].includes(type) ? "number" : "");

export const inOneLine = (text) => text?.replaceAll(/\r\n?|\n/g, " ↵ ");

// A repeated key's issue names all the fields of the key.
const isOf = (issue, name) => issue.field === name || Boolean(issue.field?.split(", ").includes(name));

// `sheet` is {batch, causes, draft, isOpen}, and the rows are all of one source.
export function grid(sheet, source, rows) {
  const all = sheet.causes.columns[source];
  const hasIssue = ({ name }) => rows.some(({ issues }) => issues.some((issue) => isOf(issue, name)));
  const columns = all.filter((column, at) => at < MAX_COLUMNS || hasIssue(column));
  const state = remember(`grid ${source}`);
  const page = `${rows[0].document}/${rows[0].row}/${rows.length}/${rows.at(-1).row}`;
  const view = new Grid(sheet, source, rows, columns, state);
  if (state.page !== page) {
    Object.assign(state, { page, y: 0, x: 1 + columns.findIndex(({ name }) => rows[0].issues.some((it) => isOf(it, name))), typed: null });
    redraw().then(() => view.reveal());
  }
  return view.draw(all.length - columns.length);
}

// The selected cell is at `y` and `x`, where 0 is the row's own heading. `typed` is the text that
// an edit began with, and null while there is none.
class Grid {
  constructor(sheet, source, rows, columns, state) {
    Object.assign(this, sheet, { source, rows, columns, state });
    this.selector = `.sheet[data-source="${CSS.escape(source)}"]`;
  }

  // A row whose cells are not kept still shows the values that its issues have.
  cell(row, column) {
    const { name } = column;
    const issues = row.issues.filter((issue) => isOf(issue, name));
    const isKept = name in row.cells;
    const original = (isKept ? row.cells[name] : issues.find(({ field }) => field === name)?.value) ?? "";
    const change = this.draft.ofCell(this.source, row, name);
    const isWhole = original !== MASK && !row.shortened.includes(name);
    return { row, column, issues, isKept, isWhole, original, change, text: change ? change.value : original };
  }

  get selected() {
    const { x, y } = this.state;
    return x ? this.cell(this.rows[y], this.columns[x - 1]) : null;
  }

  dropOf(row) {
    return this.draft.ofRow(this.source, row, this.columns.map(({ name }) => name));
  }

  select(y, x) {
    const within = (at, most) => Math.max(0, Math.min(at, most));
    Object.assign(this.state, { y: within(y, this.rows.length - 1), x: within(x, this.columns.length), typed: null });
    redrawNow();
    document.querySelector(`${this.selector} [aria-selected="true"]`).focus();
  }

  // The first issue's cell is selected before anyone has chosen it, so a click that brings the
  // focus only selects. Typing then replaces the text there, as it does in any other cell.
  click(y, x) {
    const { state } = this;
    const isSecond = state.y === y && state.x === x && !state.isEntering;
    state.isEntering = false;
    if (isSecond && this.isOpen) this.edit();
    else this.select(y, x);
  }

  reveal() {
    const cell = document.querySelector(`${this.selector} [aria-selected="true"]`);
    const scroller = cell?.closest(".scroller");
    if (!scroller) return;
    scroller.scrollTo(Math.max(0, cell.offsetLeft + cell.offsetWidth + 24 - scroller.clientWidth), 0);
  }

  edit(typed) {
    const cell = this.selected;
    if (!this.isOpen || !cell || this.dropOf(cell.row)?.kind === "drop") return;
    this.state.typed = typed ?? (cell.change || cell.isWhole ? cell.text : "");
    redrawNow();
    const editor = document.querySelector(`${this.selector} textarea`);
    editor.focus();
    editor.setSelectionRange(editor.value.length, editor.value.length);
  }

  write(cell, value) {
    const { row, column, original, isKept, isWhole } = cell;
    const place = { kind: "cell", document: row.document, row: row.row, field: column.name };
    this.draft.remove(place);
    const isAsItWas = isKept && isWhole && value === original && !this.cell(row, column).change;
    if (!isAsItWas) this.draft.add({ ...place, value, line: row.line, heading: column.heading, old: original });
  }

  // An editor that is left as it opened changes nothing, so a hidden value cannot be lost that way.
  finish({ value }, cell) {
    if (this.state.typed === null) return;
    this.state.typed = null;
    if (value !== (cell.change || cell.isWhole ? cell.text : "").replaceAll(/\r\n?/g, "\n")) this.write(cell, value);
    redraw();
  }

  toggleDrop(row) {
    const drop = { kind: "drop", document: row.document, row: row.row, line: row.line };
    if (this.draft.find(drop)) this.draft.remove(drop);
    else this.draft.add(drop);
  }

  onKey(event) {
    const { key, target, shiftKey } = event;
    const { y, x } = this.state;
    const move = (down, right) => this.select(y + down, x + right);
    if (event.isComposing) return;
    if (target.matches("textarea")) {
      if (!["Enter", "Tab", "Escape"].includes(key) || (key === "Enter" && (shiftKey || event.altKey))) return;
      if (key !== "Escape") this.finish(target, this.selected);
      move(key === "Enter" ? 1 : 0, key === "Tab" ? (shiftKey ? -1 : 1) : 0);
    } else if (event.metaKey || (event.ctrlKey && !event.altKey)) return;
    else if (key in MOVES) move(...MOVES[key]);
    else if (key === "Home" || key === "End") move(0, key === "Home" ? -x : this.columns.length);
    else if (!this.isOpen) return;
    else if (!x && ["Delete", "Backspace", "Enter", " "].includes(key)) this.toggleDrop(this.rows[y]);
    else if (key === "Enter" || key === "F2") this.edit();
    else if (key === "Delete" || key === "Backspace") this.write(this.selected, "");
    else if (key.length === 1) this.edit(key);
    else return;
    event.preventDefault();
    redraw();
  }

  onPaste(event) {
    if (event.target.matches("textarea")) return;
    event.preventDefault();
    this.edit(event.clipboardData.getData("text").replace(/\r?\n$/, ""));
  }

  draw(hiddenCount) {
    const { columns, rows, batch } = this;
    const hasFiles = batch.documents.length > 1;
    return html`
      <div class="sheet" data-source=${this.source}>
        ${this.inspector()}
        <div class="scroller">
          <table role="grid" aria-label="Rows with issues" aria-readonly=${!this.isOpen}
            @keydown=${(event) => this.onKey(event)} @paste=${(event) => this.onPaste(event)}>
            <thead><tr>
              <th scope="col">Line</th>
              ${columns.map((column) => html`<th scope="col" class=${alignment(column)} title=${formOf(column)}>${column.heading}</th>`)}
              ${hasFiles ? html`<th scope="col">File</th>` : nothing}
            </tr></thead>
            <tbody>${repeat(rows, (row) => `${row.document}/${row.row}`, (row, y) => html`
              <tr class=${this.dropOf(row) ? "dropped" : ""}>
                ${this.drawHeading(row, y)}${columns.map((column, at) => this.drawCell(this.cell(row, column), y, at + 1))}
                ${hasFiles ? html`<td class="muted">${batch.documents[row.document].name}</td>` : nothing}
              </tr>`)}
            </tbody>
          </table>
        </div>
        ${hiddenCount ? html`<small class="padded">${counted(hiddenCount, "more column has", "more columns have")} no issues on this page.</small>` : nothing}
      </div>`;
  }

  // Those of its issues that no cell shows.
  ownIssues(row) {
    return row.issues.filter((issue) => !this.columns.some(({ name }) => isOf(issue, name)));
  }

  drawHeading(row, y) {
    const isSelected = this.state.y === y && !this.state.x;
    const note = this.dropOf(row) ? ", left out" : this.ownIssues(row).length ? ", has an issue" : "";
    return html`
      <th scope="row" class=${this.ownIssues(row).length ? "wrong" : ""} tabindex=${isSelected ? 0 : -1}
        aria-selected=${isSelected} @click=${() => this.select(y, 0)}
      >${number(row.line ?? row.row + 1)}<span class="unseen">${note}</span></th>`;
  }

  drawCell(cell, y, x) {
    const { state } = this;
    const isSelected = state.y === y && state.x === x;
    const isEdited = isSelected && state.typed !== null;
    const kind = cell.change ? "changed" : cell.issues.length ? "wrong" : "";
    return html`
      <td class="${kind} ${alignment(cell.column)}" tabindex=${isSelected ? 0 : -1} aria-selected=${isSelected}
        aria-invalid=${kind === "wrong" ? "true" : nothing} aria-describedby=${isSelected ? `about-${this.source}` : nothing}
        @mousedown=${({ currentTarget }) => (state.isEntering = currentTarget !== document.activeElement)}
        @click=${() => isEdited || this.click(y, x)}
      ><span>${inOneLine(cell.text)}</span>${isEdited ? html`
        <textarea rows="1" aria-label="${cell.column.heading}, line ${cell.row.line}" .value=${state.typed}
          @blur=${({ target }) => this.finish(target, cell)}></textarea>` : nothing}</td>`;
  }

  // Says what is wrong with the selected cell, and offers what would mend it.
  inspector() {
    const [row, cell] = [this.rows[this.state.y], this.selected];
    const issues = [...(cell?.issues ?? []), ...this.ownIssues(row)];
    const drop = this.dropOf(row);
    const advice = ({ advice, reason }) => html`<strong>${advice}</strong> ${reason && muted(reason)} `;
    const isKept = Object.keys(row.cells).length > 0;
    let text = issues.length ? issues.map(advice) : muted(cell ? `${formOf(cell.column)}.` : "Choose a marked cell to see its issue.");
    if (cell?.change) text = html`Was ${shownValue(cell.original)}. ${muted("It is checked when you send your changes.")}`;
    if (drop) text = "This row will be left out.";
    // A line that could not be split has its whole text in its first cell.
    const line = row.issues.some(({ code }) => code === "MALFORMED_RECORD") && Object.values(row.cells).find(Boolean);
    return html`
      <div class="inspector">
        <div id="about-${this.source}">
          <small>Line ${number(row.line ?? row.row + 1)}${cell ? ` · ${cell.column.heading}` : ""}${isKept ? "" : " · Its other cells are not kept, so see them in your file."}</small>
          ${text}${line ? html`<div>${shownValue(line)}</div>` : nothing}
        </div>
        ${this.isOpen ? toolbar(this.tools(row, cell, drop)) : nothing}
      </div>`;
  }

  tools(row, cell, drop) {
    const small = (text, act, icon) => button(text, () => {
      act();
      this.select(this.state.y, this.state.x);
    }, { kind: "small", icon });
    if (drop?.kind === "drop") return small("Keep this row", () => this.toggleDrop(row), "undo");
    const isWrong = cell?.issues.length > 0;
    const choices = isWrong && !cell.change && cell.column.choices.length <= MAX_CHOICES ? cell.column.choices : [];
    return [
      ...choices.map((choice) => small(choice, () => this.write(cell, choice), "check")),
      cell?.change && small("Undo", () => this.draft.remove(cell.change), "undo"),
      isWrong && cell.isKept && cell.isWhole && button("Replace all…", () =>
        askToReplace(this, this.source, cell.column, cell.original, cell.change?.value), { kind: "small" }),
      !drop && small("Leave this row out", () => this.toggleDrop(row), "trash"),
    ];
  }
}

export async function askToReplace({ draft, causes }, source, column, old, value = "") {
  const { name: field, heading, choices } = column;
  const own = causes.items.filter((cause) => cause.source === source && cause.field === field);
  const count = own.flatMap(({ values }) => values).find((tally) => tally.value === old.trim())?.count;
  await ask({
    title: old ? `Replace a value in ${heading}` : `Fill the empty cells in ${heading}`,
    body: () => html`
      <p>This changes ${count ? counted(count, "cell") : "every cell"} that ${count > 1 ? "are" : "is"} ${shownValue(old)}, throughout the rows with issues.</p>
      <label class="field">${old ? "Replace with" : "Fill with"}
        <input autofocus autocomplete="off" list="choices" .value=${value} @input=${({ target }) => (value = target.value)}>
      </label>
      <datalist id="choices">${choices.map((choice) => html`<option value=${choice}></option>`)}</datalist>
      <small>${icon("info")} ${[formOf(column), ...column.rules].join("; ")}.${old ? " Leave it blank to empty the cells." : ""}</small>`,
    action: old ? "Replace all" : "Fill all",
    isReady: () => value !== old,
    run: () => draft.add({ kind: "replace", source, field, heading, old: old.trim(), value, count }),
  });
}
