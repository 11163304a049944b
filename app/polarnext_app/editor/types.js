// The records that the server sends and takes; see records.py and server/routes/.

/** @typedef {[number, number]} Point */
/** @typedef {number[][][]} Outline Parts, each of rings, each of x0, y0, x1, y1, ... */
/** @typedef {'new' | 'started' | 'finished' | 'approved' | 'rework' | 'skipped'} Status */
/** @typedef {'select' | 'click' | 'region' | 'draw' | 'redraw' | 'brush' | 'tips' | 'split' | 'hole' | 'part'} ToolName */
/** @typedef {{name: string, kind: 'checkbox' | 'choice' | 'text', choices: string[]}} Attribute */
/** @typedef {{name: string, colour: string, attributes: Attribute[]}} ObjectClass */
/** @typedef {{outline: Outline, model: number | null}} Rejection */
/** @typedef {{box: number[]}} Region A finished rectangle: left, top, right and bottom. */
/** @typedef {{x: number, y: number, quality: number, rays: number[]}} StartingPoint */

/**
 * @typedef {object} Annotation
 * @property {string} class_id
 * @property {Outline} outline
 * @property {'drawn' | 'accepted' | 'corrected' | 'imported' | 'review'} origin
 * @property {boolean} crowd
 * @property {Point | null} start
 * @property {Record<string, boolean | string>} attributes
 * @property {number | null} model
 */

/**
 * @typedef {object} Proposal
 * @property {string} class_id
 * @property {number} score
 * @property {Outline} outline
 * @property {StartingPoint | null} start
 * @property {StartingPoint[]} candidates
 */

/**
 * @template {string} Entity, Value
 * @typedef {{entity: Entity, id: string, image_id: number | null, before: Value | null,
 *   after: Value | null}} RecordChange
 */
/**
 * @typedef {{entity: 'status', image_id: number, before: Status, after: Status,
 *   comment: string}} StatusChange
 */
/**
 * @typedef {RecordChange<'annotation', Annotation> | RecordChange<'rejection', Rejection>
 *   | RecordChange<'region', Region> | RecordChange<'class', ObjectClass> | StatusChange} Change
 */
/** @typedef {{id: string, kind: string, base_revision: number, changes: Change[]}} Operation */
/** @typedef {{revision: number, stale: boolean}} Receipt */

/**
 * @typedef {object} ImageState
 * @property {{id: number, path: string, status: Status, comment: string, revision: number}} image
 * @property {Record<string, Annotation>} annotations
 * @property {Record<string, Rejection>} rejections
 * @property {Record<string, Region>} regions
 * @property {{position: number, previous: number | null, following: number | null,
 *   to_do: number[], to_review: number | null}} neighbours
 * @property {string[]} company
 */

/**
 * @typedef {object} ProposalSet
 * @property {number | null} model_id
 * @property {Record<string, Proposal>} proposals
 * @property {Record<string, string[]>} answers
 * @property {number | null} threshold
 */

/**
 * @typedef {{id: number, recipe: string, polar: boolean, rays: number, class_ids: string[],
 *   trained_images: number, held_out_images: number, held_out_ap: number | null}} ModelSummary
 */

/**
 * @typedef {object} Overview
 * @property {string} name
 * @property {string} folder
 * @property {number} revision
 * @property {Record<Status, number>} counts
 * @property {{name: string, reviewer: boolean}} person
 * @property {Record<string, ObjectClass>} classes
 * @property {string[]} palette
 * @property {ModelSummary | null} model
 * @property {{automatic: boolean, approved_only: boolean}} learning
 * @property {{id: string, automatic: boolean, account: string[],
 *   state: 'running' | 'done' | 'failed' | 'cancelled',
 *   progress: {stage: string, fraction: number, seconds_left: number | null}} | null} job
 */

/** @typedef {{id: number, path: string, status: Status, annotations: number}} ListedImage */

/**
 * What one of the page's Gradio buttons did.
 * @typedef {{lines: string[], failed?: boolean, link?: string,
 *   project?: string, proposals?: boolean}} Outcome
 */

/**
 * An annotation or a proposal, as the screen treats both.
 * @typedef {object} Shown
 * @property {string} id
 * @property {string} classId
 * @property {Outline} outline
 * @property {Point | null} start
 * @property {Annotation | null} annotation
 * @property {Proposal | null} proposal
 */

export {};
