use crate::testing::check;

const SICILY: &str = "GEOADD g 13.361389 38.115556 Palermo 15.087269 37.502669 Catania => 2";

#[test]
fn places_are_scores() {
    check(&format!(
        "{SICILY}
         ZSCORE g Palermo     => '3479099956230698'
         GEOPOS g Palermo x   => [['13.36138933897018433', '38.11555639549629859'], nil[]]
         GEOHASH g Palermo x  => ['sqc8b49rny0', nil]
         GEODIST g Palermo Catania => '166274.1516'
         GEODIST g Palermo Palermo km => '0.0000'
         GEODIST g Palermo x  => nil
         GEOADD g XX CH 180 85.05112878 Catania 0 0 x => 1
         GEOPOS g Catania     => [['180', '85.0511287799999991']]
         GEOADD g 0 0 x 0 86 y => -ERR invalid longitude,latitude pair 0.000000,86.000000
         ZCARD g              => 2"
    ));
}

#[test]
fn a_search_has_a_circle_a_box_or_a_polygon() {
    check(&format!(
        "{SICILY}
         GEORADIUS g 15 37 200 km => ['Palermo', 'Catania']
         GEORADIUS_RO g 15 37 200 km WITHDIST COUNT 1 => [['Catania', '56.4413']]
         GEORADIUSBYMEMBER g Palermo 100 mi WITHHASH => [['Palermo', 3479099956230698]]
         GEORADIUS g -170 -80 inf m ASC => ['Catania', 'Palermo']
         GEOSEARCH g FROMLONLAT 15 37 BYBOX 400 400 km DESC => ['Palermo', 'Catania']
         GEOSEARCH g FROMLONLAT 15 37 BYBOX 400 120 km => ['Catania']
         GEOSEARCH g BYPOLYGON 3 10 30 20 30 15 45 WITHDIST => [['Palermo', '369997.5654'], ['Catania', '271790.7291']]
         GEOSEARCH g BYPOLYGON 3 14 30 20 30 15 45 => ['Catania']
         GEOSEARCH g FROMMEMBER x BYRADIUS 1 m => -ERR member x does not exist
         GEOSEARCH none FROMMEMBER x BYRADIUS 1 m => []
         GEOSEARCH g FROMMEMBER Palermo BYRADIUS 1 m BYBOX 1 1 m => -ERR syntax error
         GEOSEARCH g FROMMEMBER Palermo BYRADIUS 1 m ANY => -ERR the ANY argument requires COUNT argument"
    ));
}

#[test]
fn a_search_crosses_the_date_line() {
    check(
        "GEOADD g 179.99 0 west -179.99 0 east => 2
         GEORADIUSBYMEMBER g west 5 km ASC => ['west', 'east']",
    );
}

#[test]
fn results_can_be_stored() {
    check(&format!(
        "{SICILY}
         GEORADIUS g 15 37 200 km STORE first STOREDIST last => 2
         EXISTS first         => 0
         ZRANGEBYSCORE last 56 57 => ['Catania']
         GEORADIUS_RO g 15 37 200 km STORE last => -ERR syntax error
         GEOSEARCHSTORE last g FROMMEMBER Palermo BYRADIUS 1 m => 1
         GEOHASH last Palermo => ['sqc8b49rny0']
         GEOSEARCHSTORE last none FROMMEMBER Palermo BYRADIUS 1 m => 0
         EXISTS last          => 0"
    ));
}
