// Every tool, with its keys and what the screen says about it.

import { state } from '../state/store.js';
import { brushTool } from './brush.js';
import { clickTool } from './clicks.js';
import { pathTool } from './paths.js';
import { rayTipTool } from './ray-tips.js';
import { regionTool } from './regions.js';
import { selectTool } from './select.js';

/** @import { ToolName } from '../types.js' */
/** @import { Tool } from '../canvas/pointer.js' */

/** @type {Record<ToolName, {tool: Tool, keys: string[], name: string, hint: string}>} */
export const TOOLS = {
  select: { tool: selectTool, keys: ['V'], name: 'Select and correct', hint: '' },
  click: {
    tool: clickTool,
    keys: ['N'],
    name: 'Outline by a click or a box',
    hint: 'Click an object, or drag a box around it. Ctrl+click adds a piece; right-click cuts one off.',
  },
  draw: {
    tool: pathTool,
    keys: ['P'],
    name: 'Draw polygons',
    hint: 'Click to place vertices, or Shift+drag freehand. Enter or the first vertex closes.',
  },
  redraw: {
    tool: pathTool,
    keys: ['E'],
    name: 'Redraw a stretch',
    hint: 'Start on an outline, click or drag along the new edge, and end on the outline.',
  },
  brush: {
    tool: brushTool,
    keys: ['B'],
    name: 'Brush',
    hint: 'Drag to add to the selected object; hold Alt or Shift to cut. Comma and full stop set the size.',
  },
  tips: {
    tool: rayTipTool,
    keys: ['T'],
    name: 'Drag ray tips',
    hint: "Select an object, then drag a ray's tip. Its neighbours follow.",
  },
  split: {
    tool: pathTool,
    keys: ['X'],
    name: 'Split with a line',
    hint: 'Drag right across an object, or click along a line and press Enter.',
  },
  hole: {
    tool: pathTool,
    keys: ['O'],
    name: 'Cut a hole',
    hint: 'Draw around what to cut out of an object. Enter closes.',
  },
  part: {
    tool: pathTool,
    keys: ['I'],
    name: 'Add a part',
    hint: 'Draw another part of the selected object. Enter closes.',
  },
  region: {
    tool: regionTool,
    keys: ['Shift+F'],
    name: 'Finish a rectangle',
    hint: 'Drag around an area whose objects are all outlined or proposed. A click reopens it.',
  },
};

export const currentTool = () => TOOLS[state.tool].tool;
