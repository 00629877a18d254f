import { create } from 'zustand';
import { createJSONStorage, persist } from 'zustand/middleware';

export type BoxTab = 'terminal' | 'changes' | 'activity' | 'access';
export type SettingsSection = 'general' | 'secrets' | 'remotes' | 'disk' | 'machine' | 'keys';

export type View =
  | { page: 'new'; project?: string }
  | { page: 'box'; box: string; tab?: BoxTab }
  | { page: 'compare'; group: string }
  | { page: 'settings'; section?: SettingsSection }
  | { page: 'wall' | 'rules' | 'insights' };

interface Navigation {
  view: View;
  /** The box that was last in view, which a box's shortcuts lead back to. */
  lastBox?: string;
}

/** Survives a reload, so the person comes back to what they were looking at. */
export const useNavigation = create<Navigation>()(
  persist((): Navigation => ({ view: { page: 'new' } }), {
    name: 'view',
    storage: createJSONStorage(() => sessionStorage),
  }),
);

export function navigate(view: View): void {
  useNavigation.setState(view.page === 'box' ? { view, lastBox: view.box } : { view });
}
