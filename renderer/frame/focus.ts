import { useEffect } from 'react';
import { useTerminalRequests } from '../terminal/requests.ts';

/**
 * A card hands the focus back to the terminal. On a screen that has none, such as the wall, it goes to whatever had it
 * before, or else to the first thing there.
 */
export function useFocusReturn(): void {
  useEffect(() => {
    let last: Element | null = null;
    const remember = ({ target }: FocusEvent): void => {
      if (target instanceof Element && target.closest('.screen, .sidebar')) last = target;
    };
    document.addEventListener('focusin', remember);
    const unsubscribe = useTerminalRequests.subscribe((now, before) => {
      if (now.focus === before.focus || document.querySelector('.terminal-panel:not([inert])')) return;
      const target = last?.isConnected ? last : document.querySelector('.screen :is(.tile-head, input, button)');
      if (target instanceof HTMLElement) target.focus();
    });
    return () => {
      document.removeEventListener('focusin', remember);
      unsubscribe();
    };
  }, []);
}
