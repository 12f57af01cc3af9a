// SPDX-License-Identifier: GPL-2.0
// Runs the SQL on standard input in DuckDB, and prints each row with '|' between its values.
// NODE_PATH must lead to what `scripts/tool.sh duckdb` fetched.
const { DuckDBInstance } = require('@duckdb/node-api');

async function run(sql) {
	const instance = await DuckDBInstance.create(':memory:', {
		threads: '1', autoinstall_known_extensions: 'false',
	});
	const connection = await instance.connect();
	const statements = await connection.extractStatements(sql);

	for (let i = 0; i < statements.count; i++) {
		const result = await (await statements.prepare(i)).runAndReadAll();

		for (const row of result.getRows())
			console.log(row.map(value => value ?? 'NULL').join('|'));
	}
}

run(require('fs').readFileSync(0, 'utf8')).catch(error => {
	console.error(error.message);
	process.exit(1);
});
