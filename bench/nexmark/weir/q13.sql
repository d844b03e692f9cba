-- Side input: each bid with its row of a table from a file.
CREATE TABLE side (id BIGINT, label STRING, PRIMARY KEY (id)) WITH (file = '${side}');

INSERT INTO ${output}
SELECT b.auction, b.bidder, b.price, b.date_time, s.label
FROM bids AS b JOIN side AS s ON MOD(b.auction, 10000) = s.id;
