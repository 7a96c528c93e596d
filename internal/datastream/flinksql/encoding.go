package flinksql

import (
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

var encodingFunctions = map[string]function{
	"MD5":    total(stringType, "md5($1)", octets),
	"SHA1":   total(stringType, "sql_sha1($1)", octets),
	"SHA224": total(stringType, "encode(sha224($1), 'hex')", octets),
	"SHA256": total(stringType, "encode(sha256($1), 'hex')", octets),
	"SHA384": total(stringType, "encode(sha384($1), 'hex')", octets),
	"SHA512": total(stringType, "encode(sha512($1), 'hex')", octets),
	"SHA2":   byCount(2, sha2),

	"TO_BASE64":   total(stringType, "sql_base64($1)", octets),
	"FROM_BASE64": risky(stringType, "sql_from_base64($1)", text),
	"HEX":         byCount(1, hexadecimal),
	"UNHEX":       total(bytesType, "sql_unhex($1)", text).orNull(),
	"BIN":         total(stringType, "regexp_replace($1::bit(64)::text, '^0{1,63}', '')", long),
	"ENCODE":      recode(bytesType, "convert_to($1, $2::name)", text),
	"DECODE":      recode(stringType, "convert_from($1, $2::name)", binary),

	"URL_ENCODE": total(stringType, "sql_url_encode($1)", text),
	"URL_DECODE": total(stringType, "sql_url_decode($1)", text).orNull(),
	"PARSE_URL": byCount(2,
		total(stringType, "sql_parse_url($1, $2)", text, text),
		total(stringType, "sql_parse_url($1, $2, $3)", text, text, text)).orNull(),
}

// octets takes text as its UTF-8.
var octets = param{name: "text or BYTES", accepts: func(t schema.Type) bool { return isText(t) || isBytes(t) }, as: bytesType, converts: true}

func sha2(c *call) Expr {
	bits, _ := c.smallLiteral(1)
	name, ok := map[int]string{224: "sha224", 256: "sha256", 384: "sha384", 512: "sha512"}[bits]
	if !ok {
		fail(c.Args[1], "SHA2 needs the number 224, 256, 384 or 512 here")
	}
	return derive(stringType, "encode("+name+"($1), 'hex')", c.arg(0, octets))
}

func hexadecimal(c *call) Expr {
	if isNumber(c.args[0].Type) {
		return derive(stringType, "upper(to_hex($1))", c.arg(0, long))
	}
	return derive(stringType, "upper(encode($1, 'hex'))", c.arg(0, octets))
}

func recode(result schema.Type, template string, p param) function {
	return byCount(2, func(c *call) Expr {
		charset, ok := map[string]string{"UTF-8": "UTF8", "UTF8": "UTF8", "ISO-8859-1": "LATIN1"}[strings.ToUpper(c.literal(1, ""))]
		if !ok {
			fail(c.Args[1], "%s supports the character sets UTF-8 and ISO-8859-1", c.Name)
		}
		return attempt(result, template, c.arg(0, p), textConstant(charset))
	})
}
