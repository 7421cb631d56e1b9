import type { JSX } from 'preact';
import { Icon } from '../parts/icon.tsx';

type Props = { of: string; zoom: number; step: number; range: [number, number]; onZoom(zoom: number): void };

export function ZoomButtons({ of, zoom, step, range: [least, most], onZoom }: Props): JSX.Element {
  const zoomBy = (factor: number): void => onZoom(Math.max(least, Math.min(most, zoom * factor)));
  return (
    <div class="zoom">
      <button type="button" aria-disabled={zoom <= least} onClick={() => zoomBy(1 / step)}>
        <Icon name="minus" label={`Zoom out of the ${of}`} />
      </button>
      <button type="button" aria-disabled={zoom >= most} onClick={() => zoomBy(step)}>
        <Icon name="plus" label={`Zoom into the ${of}`} />
      </button>
    </div>
  );
}
