/** A figure that the kernel drew. As an image it can run nothing, and the page's styles leave it alone. */
export function Picture({ svg, label }: { svg: string; label: string }) {
  return <img class="gt-picture" alt={label} src={`data:image/svg+xml,${encodeURIComponent(svg)}`} />;
}
