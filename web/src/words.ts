// Numbers and errors as the page shows them.

/** `00:42`, `1:05:00`, or `2d 3:00:00`. */
export function clock(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const two = (value: number) => String(Math.floor(value)).padStart(2, "0");
  const [days, hours] = [Math.floor(seconds / 86_400), Math.floor(seconds / 3600) % 24];
  const short = `${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
  return days > 0 ? `${days}d ${hours}:${short}` : hours > 0 ? `${hours}:${short}` : short;
}

export function number(value: number): string {
  return value.toLocaleString("en-US", { maximumFractionDigits: 1 });
}

export function count(value: number, one: string, many = `${one}s`): string {
  return `${number(value)} ${value === 1 ? one : many}`;
}

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? Math.min(100, Math.max(0, (100 * part) / whole)) : 0}%`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
