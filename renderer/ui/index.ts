import './tokens.css';
import './controls.css';
import './surfaces.css';

export { Button, IconButton, Tip } from './Button.tsx';
export { chooseFolder, copyText, openFile, saveFile } from './desktop.ts';
export { confirm, Confirmations, Dialog } from './Dialog.tsx';
export { Checkbox, NumberField, SearchField, Segmented, Select, Switch, TextField, type Option } from './fields.tsx';
export { Page, Section, Toolbar } from './layout.tsx';
export { Menu, Popover, type MenuAction } from './Menu.tsx';
export { Badge, Empty, ErrorState, Loaded, Loading, Notice } from './states.tsx';
export { Table, type Column } from './Table.tsx';
export { Ago, baseName, CommandLine, Prose, shortenHome, Target, Untrusted, useNow } from './text.tsx';
export { Toaster } from './Toaster.tsx';
export { attempt, toast, useAction } from './toasts.ts';
