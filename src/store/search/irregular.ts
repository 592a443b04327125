const FAMILIES = `
  become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
  choose chose chosen, come came, deal dealt, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
  fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
  freeze froze frozen, get got gotten, give gave given, go goes went gone, grow grew grown, hang hung, hear heard,
  hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, leave left, lend lent, lose lost,
  make made, mean meant, meet met, override overrode overridden, overwrite overwrote overwritten, pay paid,
  rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold,
  send sent, shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
  steal stole stolen, stick stuck, swim swam swum, take took taken, teach taught, tell told, think thought,
  throw threw thrown, understand understood, wake woke woken, wear wore worn, win won, write wrote written,
  child children, foot feet, index indices, man men, matrix matrices, mouse mice, person people, woman women`;

/** The English forms that no stemmer can undo. "What did we choose?" has to find "we chose". */
export const BASE_FORMS: ReadonlyMap<string, string> = new Map(
  FAMILIES.split(",").flatMap((family) => {
    const [base = "", ...forms] = family.trim().split(" ");
    return forms.map((form) => [form, base] as const);
  }),
);
