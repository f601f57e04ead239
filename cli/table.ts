/** Lines of aligned columns: the first to the left, the rest to the right. */
export function table(rows: readonly (readonly (string | number)[])[]): string {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => String(row[column]).length))) ?? [];
  const align = (cell: string | number, column: number): string =>
    column === 0 ? String(cell).padEnd(widths[column]!) : String(cell).padStart(widths[column]!);
  return rows.map((row) => `  ${row.map(align).join("  ")}`).join("\n");
}
