/** JSON: what it takes to run the box again. Null for a box of an earlier version. */
export const launches = 'ALTER TABLE boxes ADD COLUMN launch TEXT;';
