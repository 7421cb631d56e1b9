/** A run's report is written for a model. A person does not need its warning about quoted lines. */
export function forPeople(report: string): string {
  return report.replace(/^Lines that begin with .*\n/gm, '');
}

/** The lines worth showing where there is little room: no headings of streams, and no blank output. */
export function briefLines(report: string): string[] {
  return forPeople(report)
    .split('\n')
    .filter((line) => !/^(End of std|\|\s*$)/.test(line));
}
