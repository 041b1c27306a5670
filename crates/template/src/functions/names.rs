//! The name of every function, and the arguments of those whose arguments are checked.

/// Each is `name:parameters`, with `s` for a text, `i` for a whole number, `l` for a list of texts and `a` for anything.
/// A `*` repeats the last one any number of times, or none.
pub const OWN: &str = "and:aa* or:aa* not:a eq:aa* ne:aa lt:aa le:aa gt:aa ge:aa len:a index:aa* slice:aa* call:aa* \
    print:a* printf:sa* println:a* html:a* js:a* urlquery:a* nomadService:a* nomadServices:s* \
    nomadVar:s* nomadVarExists:s* nomadVarList:s* nomadVarListSafe:s* key:s keyExists:s keyOrDefault:ss \
    ls:s safeLs:s tree:s safeTree:s service:s* services:s* connect:s* node:s* nodes:s* datacenters:a* \
    caRoots:a* caLeaf:a* peerings:a* partitions:a* exportedServices:a* importedServices:a* secret:s* \
    secrets:s pkiCert:s* env:s envOrDefault:ss mustEnv:s file:s scratch: timestamp:s* sockaddr:s* \
    indent:is join:sl split:ss splitToMap:sss replaceAll:sss regexMatch:ss regexReplaceAll:sss toLower:s \
    toTitle:s toUpper:s trim:a* trimPrefix:ss trimSuffix:ss trimSpace:s base64Decode:s base64Encode:s \
    base64URLDecode:s base64URLEncode:s md5sum:s sha256Hex:s hmacSHA256Hex:ss parseBool:s parseFloat:s \
    parseInt:s parseUint:s parseJSON:s parseYAML:s toJSON:a toJSONPretty:a toUnescapedJSON:a \
    toUnescapedJSONPretty:a toTOML:a toYAML:a byKey:a byMeta:sa byPort:a byTag:a contains:aa \
    containsAll:aa containsAny:aa containsNone:aa containsNotAll:aa in:aa explode:a explodeMap:a \
    mergeMap:a* mergeMapWithOverride:a* loop:a* add:aa subtract:aa multiply:aa divide:aa modulo:aa \
    minimum:aa maximum:aa spew_dump:a* spew_printf:a* spew_sdump:a* spew_sprintf:a* plugin:a* \
    writeToFile:a* executeTemplate:a*";

/// Without their prefix, `sprig_`.
pub const SPRIG: &str = "abbrev abbrevboth add add1 add1f addf adler32sum ago all any append atoi b32dec b32enc b64dec b64enc \
    base bcrypt biggest buildCustomCert camelcase cat ceil chunk clean coalesce compact concat contains \
    decryptAES deepCopy deepEqual default derivePassword dict dig dir div divf duration durationRound \
    empty encryptAES ext fail first float64 floor fromJson genCA genCAWithKey genPrivateKey \
    genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey get has hasKey \
    hasPrefix hasSuffix hello htpasswd indent initial initials int int64 isAbs join kebabcase keys \
    kindIs kindOf last list lower max maxf merge mergeOverwrite min minf mod mul mulf mustAppend \
    mustChunk mustCompact mustDateModify mustDeepCopy mustFirst mustFromJson mustHas mustInitial \
    mustLast mustMerge mustMergeOverwrite mustPrepend mustPush mustRegexFind mustRegexFindAll \
    mustRegexMatch mustRegexReplaceAll mustRegexReplaceAllLiteral mustRegexSplit mustRest mustReverse \
    mustSlice mustToDate mustToJson mustToPrettyJson mustToRawJson mustUniq mustWithout must_date_modify \
    nindent nospace omit osBase osClean osDir osExt osIsAbs pick pluck plural prepend push quote randInt \
    regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit \
    repeat replace rest reverse round semver semverCompare seq set sha1sum sha256sum sha512sum shuffle \
    slice snakecase sortAlpha split splitList splitn squote sub subf substr swapcase ternary title \
    toDate toDecimal toJson toPrettyJson toRawJson toString toStrings trim trimAll trimPrefix trimSuffix \
    trimall trunc tuple typeIs typeIsLike typeOf uniq unixEpoch unset until untilStep untitle upper \
    urlJoin urlParse values without wrap wrapWith";

pub const IMPURE_SPRIG: &str = "date dateInZone dateModify date_in_zone date_modify env expandenv getHostByName htmlDate \
    htmlDateInZone now randAlpha randAlphaNum randAscii randBytes randNumeric uuidv4";
