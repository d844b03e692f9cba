-- New users: people who joined and opened an auction in the same 10 seconds.
INSERT INTO ${output}
SELECT p.id, p.name, window_start
FROM (SELECT id, name FROM people OVER (WINDOW 10 SECONDS) GROUP BY id, name) AS p
JOIN (SELECT seller FROM auctions OVER (WINDOW 10 SECONDS) GROUP BY seller) AS a ON p.id = a.seller;
