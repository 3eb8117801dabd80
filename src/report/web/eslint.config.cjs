const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "write"];

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc checks names
      eqeqeq: "error",
      "no-eval": "error",
      "no-new-func": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Names must stay text." })),
      ],
    },
  },
];
