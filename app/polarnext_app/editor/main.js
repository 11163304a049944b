// Starts the editor once Gradio has laid out the page.

import { connect } from './api.js';
import { setUpPointer } from './canvas/pointer.js';
import { setUpStage } from './canvas/stage.js';
import { setUpKeys } from './keys.js';
import { setUpAddingImages } from './panels/adding-images.js';
import { setUpClassList } from './panels/classes.js';
import { paintConflict, setUpConflictChoice } from './panels/conflicts.js';
import { setUpDisplay } from './panels/display.js';
import { setUpFiftyOne } from './panels/fiftyone.js';
import { setUpGuidance } from './panels/guidance.js';
import { setUpImageList } from './panels/images.js';
import { setUpInspector } from './panels/inspector.js';
import { setUpModelPanel } from './panels/model.js';
import { setUpGrid } from './panels/object-grid.js';
import { setUpObjectList } from './panels/objects.js';
import { setUpProjectActions } from './panels/project-actions.js';
import { setUpToolbar } from './panels/toolbar.js';
import { onLeaving, openImage, refresh } from './state/navigation.js';
import { resumeOutbox } from './state/outbox.js';
import { state } from './state/store.js';
import { currentTool } from './tools/catalogue.js';
import { setUpClicks } from './tools/clicks.js';
import { setUpMaps } from './tools/maps.js';
import { closeDraft, isDrawing } from './tools/paths.js';
import { setUpStartingPoints } from './tools/starting-points.js';
import { setUpVertices } from './tools/vertices.js';

const POLL_MILLISECONDS = 700;
// One element from each part that Gradio renders on its own.
const PARTS = [
  'save-state',
  'keys-list',
  'show-keys',
  'close-progress',
  'image-list',
  'viewport',
  'object-list',
  'model-text',
  'train',
];

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function start() {
  await connect();
  while (!PARTS.every((id) => document.getElementById(id))) await pause(10);

  setUpStage((pen) => {
    paintConflict(pen);
    currentTool().paint(pen);
  });
  setUpPointer(currentTool);
  setUpVertices();
  setUpMaps();
  setUpClicks();
  setUpStartingPoints();
  setUpKeys();
  setUpToolbar();
  setUpGuidance();
  setUpImageList();
  setUpClassList();
  setUpObjectList();
  setUpInspector();
  setUpDisplay();
  setUpGrid();
  setUpModelPanel();
  setUpAddingImages();
  setUpProjectActions();
  setUpConflictChoice();
  setUpFiftyOne();
  onLeaving(closeDraft);
  addEventListener('beforeunload', (event) => {
    if (state.outbox.length || state.waiting || isDrawing()) event.preventDefault();
  });

  resumeOutbox();
  openImage(Number(new URLSearchParams(location.search).get('image')) || null);
  for (;;) {
    // An outage shows where it matters: on the first edit that cannot be saved.
    await refresh().catch(() => {});
    await pause(POLL_MILLISECONDS);
  }
}
