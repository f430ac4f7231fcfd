import "./page.js";
import "./keys.js";
import "./drop-zone.js";
import "./photo-slot.js";
import "./person-picker.js";
import "./before-after.js";
import "./mask-editor.js";
import "./box-drawer.js";
