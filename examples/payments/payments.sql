CREATE STREAM orders (order_id BIGINT, customer STRING, total DECIMAL(12,2), ts TIMESTAMP)
  WITH (timestamp = 'ts', lateness = '10 seconds');

CREATE STREAM payments (order_id BIGINT, customer STRING, amount DECIMAL(12,2), country STRING, ts TIMESTAMP)
  WITH (timestamp = 'ts', lateness = '10 seconds');

-- Without the file option, this would be the compacted topic "customers".
CREATE TABLE customers (customer STRING, name STRING, home STRING, usual_limit DECIMAL(12,2), PRIMARY KEY (customer))
  WITH (file = 'customers.csv');

-- A LEFT JOIN, so that the payments of unknown customers are not lost.
INSERT INTO enriched
SELECT p.order_id, p.customer, c.name, p.amount, c.usual_limit, p.country, c.home
FROM payments AS p
LEFT JOIN customers AS c ON c.customer = p.customer;

-- An alert for each record, at once: nothing here waits for the watermark.
INSERT INTO suspicious
SELECT order_id, customer, name, amount,
       CASE WHEN name IS NULL THEN 'unknown customer' ELSE 'large, from ' || country END AS reason
FROM enriched
WHERE name IS NULL OR amount > usual_limit AND country <> home;

-- Each payment that is a customer's fourth or later in the minute up to it.
INSERT INTO too_frequent
SELECT customer, ts,
       COUNT(*) OVER (PARTITION BY customer ORDER BY ts RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND CURRENT ROW) AS payments,
       SUM(amount) OVER (PARTITION BY customer ORDER BY ts RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND CURRENT ROW) AS total
FROM payments
QUALIFY payments > 3;

-- An order with no match comes out once, when its 30 minutes are over.
INSERT INTO unpaid
SELECT o.order_id, o.customer, o.total, o.ts AS ordered
FROM orders AS o
LEFT JOIN payments AS p ON p.order_id = o.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '30' MINUTE
WHERE p.order_id IS NULL;
