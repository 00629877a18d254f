import { conformance } from '../support/conformance/index.ts';

conformance('bubblewrap');
