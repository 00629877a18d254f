import * as z from 'zod';

const words = z.array(z.string()).default([]);

/** How an agent stores its conversations, and how it is told to go on with one. */
export const conversationSchema = z.strictObject({
  /** Where the transcripts are, at any depth, relative to home. */
  folder: z.string(),
  /** A variable of the client's that moves the first part of `folder` elsewhere, outside a box. */
  folderVariable: z.string().optional(),
  /** Matches a transcript's path in `folder`. Its id is the UUID in its name, or else the first one in it. */
  file: z.string(),
  /** Text near the start of a transcript of this project: `{cwd}` is the folder as a JSON string, `{cwdHash}` its SHA-256. */
  belongs: z.string(),
  /** Captures, as a JSON string, something that the person said. */
  said: z.string(),
  /** Files that a transcript is not found without, relative to its folder. */
  beside: words,
  /** Arguments that make the agent use `{id}` for its new conversation. */
  assign: words,
  /** Arguments that make it append the ids of its conversations to the file `{file}` in its home. */
  report: words,
  /** They are left out where the person's settings have one of these keys, which they would override. */
  reportUnlessSet: words,
  /** Arguments that go on with `{id}`. `{options}` stands for the options that the box was started with. */
  resume: words,
  /** The same where the box has pipes and no terminal. It ends with the words that give `{task}`. */
  resumeHeadless: words,
  /** For an agent that takes a task before it has loaded the conversation: the task is typed once it shows this text. */
  typeTaskAfter: z.string().optional(),
  /** Arguments that let the person choose, where it is not known which conversation was this box's. */
  choose: words,
  /** Enough about the agent's command line to tell its options from a prompt. Any other option takes one value. */
  options: z.strictObject({
    switches: words,
    /** These take every word up to the next option. */
    lists: words,
    /** Options and subcommands that choose the conversation. */
    choosing: words,
    /** Options that hold or introduce a prompt, and subcommands that take one. */
    prompting: words,
    /** Options that are refused on a terminal. */
    headlessOnly: words,
  }),
});

export type ConversationProfile = z.infer<typeof conversationSchema>;
