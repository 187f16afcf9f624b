/* lint-css.js FILE: checks a style sheet's syntax, and its properties against the standards. */
const fs = require("fs");
const csstree = require("css-tree");

const path = process.argv[2];

function complain(line, message) {
	console.error(`${path}:${line}: ${message}`);
	process.exitCode = 1;
}

const sheet = csstree.parse(fs.readFileSync(path, "utf8"),
	{ positions: true, onParseError: error => complain(error.line, error.message) });

csstree.walk(sheet, { visit: "Declaration", enter(node) {
	const { error } = csstree.lexer.matchDeclaration(node);
	/* What a variable holds is known only in the browser. */
	const unknowable = node.property.startsWith("--") || (error && error.message.includes("var()"));
	if (error && !unknowable)
		complain(node.loc.start.line, error.message);
} });
