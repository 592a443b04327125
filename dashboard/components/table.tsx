import type { ComponentChildren } from "preact";

export interface Column<Row> {
  title: string;
  cell(row: Row): ComponentChildren;
  /** `figure` aligns right. */
  class?: string;
}

interface TableProps<Row> {
  rows: readonly Row[];
  columns: Column<Row>[];
  keyOf(row: Row, index: number): string;
  total?: Row;
}

/** On a narrow screen each row becomes a block, in which every cell carries its column's title. */
export function Table<Row>({ rows, columns, keyOf, total }: TableProps<Row>) {
  const cells = (row: Row) =>
    columns.map((column) => (
      <td key={column.title} class={column.class} data-title={column.title}>
        {column.cell(row)}
      </td>
    ));
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.title} scope="col" class={column.class}>
              {column.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={keyOf(row, index)}>{cells(row)}</tr>
        ))}
      </tbody>
      {total && (
        <tfoot>
          <tr>{cells(total)}</tr>
        </tfoot>
      )}
    </table>
  );
}
