import { enableForms } from "./forms.js";
import { pollHealth } from "./health.js";
import { enableKeys } from "./keys.js";
import { enableSelection } from "./selection.js";

enableSelection();
enableKeys();
enableForms();
pollHealth();
