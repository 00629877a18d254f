import { useEffect, useRef, type ReactElement, type ReactNode } from 'react';
import * as aria from 'react-aria-components';
import { create } from 'zustand';
import { Button } from './Button.tsx';

interface DialogProps {
  title: string;
  onClose: () => void;
  /** The buttons, the main one last. */
  footer?: ReactNode;
  wide?: boolean;
  role?: 'dialog' | 'alertdialog';
  children: ReactNode;
}

/** Open for as long as it is drawn. */
export function Dialog({ title, onClose, footer, wide, role, children }: DialogProps): ReactElement {
  const dialog = useRef<HTMLElement>(null);
  // A button that goes once it is pressed takes the focus with it. The next key is still meant for the dialog.
  useEffect(() => {
    const onKey = ({ key }: KeyboardEvent): void => {
      if (document.activeElement !== document.body || dialog.current?.closest('[inert]')) return;
      if (key === 'Escape') onClose();
      else dialog.current?.focus();
    };
    document.addEventListener('keydown', onKey, true);
    return () => document.removeEventListener('keydown', onKey, true);
  }, [onClose]);
  return (
    <aria.ModalOverlay className="scrim" isOpen isDismissable onOpenChange={onClose}>
      <aria.Modal className="modal" data-wide={wide}>
        <aria.Dialog ref={dialog} className="dialog" role={role}>
          <aria.Heading slot="title">{title}</aria.Heading>
          <div className="dialog-body stack">{children}</div>
          {footer && <div className="dialog-footer">{footer}</div>}
        </aria.Dialog>
      </aria.Modal>
    </aria.ModalOverlay>
  );
}

interface Question {
  title: string;
  body: ReactNode;
  /** The verb on the button that agrees. */
  action: string;
  danger?: boolean;
}

const useQuestion = create<{ open: (Question & { settle: (agreed: boolean) => void }) | null }>(() => ({ open: null }));

/** Resolves to whether the person agreed. Cancel has the focus, so a stray Enter agrees to nothing. */
export function confirm(question: Question): Promise<boolean> {
  useQuestion.getState().open?.settle(false);
  return new Promise((resolve) => {
    const settle = (agreed: boolean): void => {
      useQuestion.setState({ open: null });
      resolve(agreed);
    };
    useQuestion.setState({ open: { ...question, settle } });
  });
}

export function Confirmations(): ReactElement | null {
  const { open } = useQuestion();
  if (!open) return null;
  const footer = (
    <>
      <Button autoFocus onPress={() => open.settle(false)}>
        Cancel
      </Button>
      <Button variant={open.danger ? 'danger' : 'primary'} onPress={() => open.settle(true)}>
        {open.action}
      </Button>
    </>
  );
  return (
    <Dialog role="alertdialog" title={open.title} onClose={() => open.settle(false)} footer={footer}>
      <div>{open.body}</div>
    </Dialog>
  );
}
