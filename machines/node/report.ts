/** A run's report is written for a model. A person does not need its warning about quoted lines. */
export function forPeople(report: string): string {
  return report.replace(/^Lines that begin with .*\n/gm, '');
}
