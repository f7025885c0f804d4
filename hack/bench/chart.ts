export interface Bar {
  measure: string;
  shape: string;
  ratio: number;
}

const COLOURS: Record<string, string> = { dense: '#1f6fb2', spread: '#d9822b', giant: '#3c9d6e' };
const [LEFT, UNIT, ROW, GAP, TOP] = [190, 340, 17, 12, 48];

/** Horizontal bars of endpointer / stock, as SVG. */
export function drawChart(bars: Bar[]) {
  const measures = [...new Set(bars.map(({ measure }) => measure))];
  const parts: string[] = [];
  let y = TOP;
  for (const measure of measures) {
    const group = bars.filter((bar) => bar.measure === measure);
    parts.push(
      `<text x="${LEFT - 10}" y="${y + (group.length * ROW) / 2 + 3}" text-anchor="end">${measure}</text>`,
    );
    for (const { shape, ratio } of group) {
      const width = Math.max(1, Math.round(ratio * UNIT));
      parts.push(
        `<rect x="${LEFT}" y="${y}" width="${width}" height="${ROW - 3}" fill="${COLOURS[shape]}"/>`,
      );
      parts.push(
        `<text x="${LEFT + width + 5}" y="${y + 11}" font-size="11">${ratio.toFixed(2)} ${shape}</text>`,
      );
      y += ROW;
    }
    y += GAP;
  }
  const width = LEFT + Math.round(UNIT * Math.max(1, ...bars.map(({ ratio }) => ratio))) + 90;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${y}" font-family="sans-serif" font-size="13" fill="#222">`,
    `<rect width="${width}" height="${y}" fill="#fff"/>`,
    '<text x="10" y="20" font-weight="bold">endpointer / kube-controller-manager (shorter is better)</text>',
    `<path d="M${LEFT + UNIT} ${TOP - 6}V${y - 4}" stroke="#999" stroke-dasharray="4 3"/>`,
    `<text x="${LEFT + UNIT}" y="${TOP - 10}" text-anchor="middle" font-size="11">stock</text>`,
    ...parts,
    '</svg>\n',
  ].join('\n');
}
